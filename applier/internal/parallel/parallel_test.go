package parallel

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestWorkPastTheLimitWaitsItsTurn(t *testing.T) {
	const count = 2*most + 1
	after := map[string][]string{}
	for n := range count {
		after[fmt.Sprint(n)] = nil
	}
	for name, run := range map[string]func(work func()){
		"All":  func(work func()) { All(make([]int, count), func(int) { work() }) },
		"Walk": func(work func()) { Walk(after, func(string, string) bool { work(); return true }) },
	} {
		synctest.Test(t, func(t *testing.T) {
			var started atomic.Int64
			release := make(chan struct{})
			go run(func() { started.Add(1); <-release })
			synctest.Wait()
			first := started.Load()
			close(release)
			synctest.Wait()
			if first != most || started.Load() != count {
				t.Errorf("%s started %d at once and %d in all, want %d and %d", name, first, started.Load(), most, count)
			}
		})
	}
}
