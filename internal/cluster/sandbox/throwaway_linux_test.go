package sandbox

import "testing"

func TestThrowawayDiesWithItsProcess(t *testing.T) {
	withoutControllers(t)
	dir, err := inAnotherProcess("abandon")
	must(t, err)
	p := &plane{dir: dir}
	defer func() { must(t, p.remove()) }()
	must(t, p.load())
	eventually(t, "the servers die", func() bool { return !p.process(etcdName).alive() && !p.process(apiServerName).alive() })
}
