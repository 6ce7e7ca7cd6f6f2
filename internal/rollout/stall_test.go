package rollout_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/alchemy/alchemy/internal/rollout/rollouttest"
	"github.com/alchemy/alchemy/internal/rollout/watch"
)

type event struct {
	reason, message string
	age             time.Duration
}

type stall struct {
	edit   edit
	fate   rollouttest.Fate
	events []event
	want   []string
}

// An event that is not due is dated ahead, so that it stays so on a slow machine.
const notYet = -time.Hour

func (c stall) row(s scene) watch.Status {
	s.release()
	edits := []edit{image("shop/web:2")}
	if c.edit != nil {
		edits = append(edits, c.edit)
	}
	target := s.apply(edits...)
	pods := must(s.Stall("web", c.fate))
	for _, e := range c.events {
		check(s.Event(s.t.Context(), pods[0], e.reason, e.message, e.age))
	}
	return s.row(target)
}

func probe(delay, period, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:        corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}},
		InitialDelaySeconds: delay, PeriodSeconds: period, FailureThreshold: failures,
	}
}

func probes(readiness, liveness, startup *corev1.Probe) edit {
	return container(func(c *corev1.Container) {
		c.ReadinessProbe, c.LivenessProbe, c.StartupProbe = readiness, liveness, startup
	})
}

func unready(since time.Duration, started bool) rollouttest.Fate {
	return rollouttest.Container(corev1.PodRunning, since, corev1.ContainerStatus{Started: &started, State: rollouttest.Running(since)})
}

func restarted(times int32, state corev1.ContainerState) rollouttest.Fate {
	return rollouttest.Container(corev1.PodRunning, 0, corev1.ContainerStatus{RestartCount: times, State: state, LastTerminationState: rollouttest.Ended(3)})
}

func unscheduled(since time.Duration) rollouttest.Fate {
	return func(pod *corev1.Pod) {
		pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, LastTransitionTime: rollouttest.Ago(since),
			Message: "0/3 nodes are available: 3 Insufficient cpu. preemption: 0/3 nodes are available",
		}}
	}
}

var (
	two, none    = intstr.FromInt32(2), intstr.FromInt32(0)
	creating     = rollouttest.Waiting("ContainerCreating", "")
	unpullable   = rollouttest.Waiting("ImagePullBackOff", "no such image")
	probeFailure = event{"Unhealthy", "Readiness probe failed: statuscode: 503", time.Minute}
)

const noVolume = `MountVolume.SetUp failed for volume "files" : configmap "settings" not found`

func TestEachStallIsNamed(t *testing.T) {
	for name, c := range map[string]stall{
		"image":           {fate: unpullable, want: []string{"cannot pull shop/web:2\nno such image"}},
		"crash loop":      {fate: rollouttest.Crashing(3), want: []string{"crash loop", "exited with code 3"}},
		"second exit":     {fate: restarted(1, rollouttest.Ended(0)), want: []string{"crash loop", "exited with code 0"}},
		"between crashes": {fate: restarted(4, rollouttest.Running(notYet)), want: []string{"crash loop", "exited with code 3"}},
		"liveness": {
			fate: rollouttest.Crashing(137), events: []event{{"Unhealthy", "Liveness probe failed: refused", 0}},
			want: []string{"code 137", "Liveness probe failed: refused"},
		},
		"readiness": {
			edit: probes(probe(0, 10, 3), nil, nil), fate: unready(26*time.Second, true),
			events: []event{{"Unhealthy", "Readiness probe failed: refused", 26 * time.Second}, {probeFailure.reason, probeFailure.message, 16 * time.Second}},
			want:   []string{"keeps failing the readiness probe", "statuscode: 503"},
		},
		"readiness, its events gone": {edit: probes(probe(0, 10, 3), nil, nil), fate: unready(time.Hour, true), want: []string{"readiness probe"}},
		"secret":                     {fate: rollouttest.Waiting("CreateContainerConfigError", `secret "db" not found`), want: []string{`secret "db" not found`}},
		"volume":                     {fate: creating, events: []event{{"FailedMount", noVolume, 11 * time.Second}}, want: []string{`configmap "settings" not found`}},
		"no room":                    {fate: unscheduled(11 * time.Second), want: []string{"fits on no node", "Insufficient cpu"}},
	} {
		t.Run(name, func(t *testing.T) {
			row := c.row(newScene(t))
			if row.State != watch.Stuck || !strings.HasPrefix(row.Cause, "web-") {
				t.Fatalf("got %s", row.Summary())
			}
			wantText(t, row.Cause, c.want...)
			wantText(t, strings.Join(row.Explanation(), "\n"), "2 old pods still serve", "alchemy rollout undo web --to-revision 1")
			if got := [4]int32{row.Desired, row.Ready, row.UpToDate, row.Available}; got != [4]int32{2, 2, 1, 2} {
				t.Errorf("the counts are %v", got)
			}
		})
	}
}

func TestASlowStartIsNotStuck(t *testing.T) {
	long := unready(2*time.Minute, true)
	failing := []event{probeFailure}
	for name, c := range map[string]stall{
		"a long pull":             {fate: creating, events: []event{{"Pulling", "Pulling image", time.Hour}}},
		"a busy node":             {fate: rollouttest.Waiting("ErrImagePull", "pull QPS exceeded")},
		"one early exit":          {fate: restarted(1, rollouttest.Running(0))},
		"past its crashes":        {fate: restarted(3, rollouttest.Running(time.Minute))},
		"the first probes":        {edit: probes(probe(0, 1, 3), nil, nil), fate: unready(notYet, true), events: failing},
		"an initial delay":        {edit: probes(probe(900, 10, 3), nil, nil), fate: long},
		"a patient probe":         {edit: probes(probe(0, 10, 90), nil, nil), fate: long, events: failing},
		"a late liveness probe":   {edit: probes(probe(0, 10, 3), probe(900, 10, 3), nil), fate: long, events: failing},
		"a startup probe":         {edit: probes(probe(0, 10, 3), nil, probe(0, 10, 90)), fate: unready(time.Hour, false)},
		"a volume about to come":  {fate: creating, events: []event{{"FailedMount", noVolume, notYet}}},
		"a volume that came":      {fate: creating, events: []event{{"FailedMount", noVolume, time.Hour}, {"Pulling", "Pulling image", time.Minute}}},
		"just unscheduled":        {fate: unscheduled(notYet)},
		"a node is being started": {fate: unscheduled(time.Minute), events: []event{{"TriggeredScaleUp", "pod triggered scale-up", time.Minute}}},
	} {
		t.Run(name, func(t *testing.T) {
			if row := c.row(newScene(t)); row.Summary() != "rolling: 1 new, 2 old" {
				t.Errorf("got %s", row.Summary())
			}
		})
	}
}

func TestAStartAsSlowAsTheLastIsNotStuck(t *testing.T) {
	s := newScene(t)
	s.apply()
	slow := rollouttest.Container(corev1.PodRunning, time.Hour, corev1.ContainerStatus{Ready: true, State: rollouttest.Running(time.Hour + 8*time.Minute)})
	check(s.Set(t.Context(), must(s.Roll("web"))[0], slow))
	target := s.apply(probes(probe(0, 10, 3), nil, nil))
	pod := must(s.Stall("web", unready(5*time.Minute, true)))[0]
	if row := s.row(target); row.State != watch.Rolling {
		t.Errorf("after 5 of the usual 8 minutes: %s", row.Summary())
	}
	check(s.Set(t.Context(), pod, unready(13*time.Minute, true)))
	if row := s.row(target); row.State != watch.Stuck {
		t.Errorf("after 13: %s", row.Summary())
	}
}

func TestACrashLoopShowsItsLastLines(t *testing.T) {
	s := newScene(t)
	target, kubelet := s.apply(replicas(1)), s.kubelet()
	pod := must(s.Stall("web", rollouttest.Crashing(3)))[0]
	for _, line := range []string{"one", "two", "three", "four", "five", "no database"} {
		check(kubelet.Log(t.Context(), pod.Name, true, line))
	}
	row := s.row(target)
	if want := pod.Name + " is in a crash loop: container web exited with code 3\n| two\n| three\n| four\n| five\n| no database"; row.Cause != want {
		t.Errorf("got:\n%s", row.Cause)
	}
	if row.Undo != "" {
		t.Errorf("a first release has nothing to go back to, but got %q", row.Undo)
	}
}

func TestTheWayBackSkipsABrokenRevision(t *testing.T) {
	s := newScene(t)
	s.release()
	s.apply(image("shop/web:2"))
	must(s.Stall("web", unpullable))
	// Room for a third pod lets the next revision start beside the broken one.
	target := s.apply(image("shop/web:3"), rolling(two, none))
	pod := must(s.Stall("web", creating))[0]
	if row := s.row(target); row.State != watch.Rolling {
		t.Errorf("a pod of the revision before was blamed: %s", row.Summary())
	}
	check(s.Set(t.Context(), pod, unpullable))
	wantText(t, s.row(target).Undo, "--to-revision 1")
}
