package watch

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// minUptime is how long a container with no readiness probe must stay up to count as ready.
// Kubernetes calls it ready from the instant that it starts, even if it exits the next.
const minUptime = 5 * time.Second

// confirmReady checks a workload whose own status says that it is ready.
// It reads the pods only if a container has no readiness probe.
func (sc *statusCheck) confirmReady(ctx context.Context, template corev1.PodTemplateSpec, current func() []*corev1.Pod) {
	sc.status.pass(Ready)
	if !slices.ContainsFunc(template.Spec.Containers, func(c corev1.Container) bool { return c.ReadinessProbe == nil }) {
		return
	}
	for _, pod := range current() {
		for _, status := range pod.Status.ContainerStatuses {
			if containerNamed(pod, status.Name).ReadinessProbe != nil || !sc.mayStillCrash(status) {
				continue
			}
			if sc.isCrashLooping(pod, status) {
				sc.status.done = false
				sc.markStuck(pod.Name + " " + sc.crashLoop(ctx, pod, podGroup{}))
				return
			}
			if !sc.options.snapshot {
				sc.status.State, sc.status.Detail, sc.status.done = Rolling, "its pods have no readiness probe, and must stay up for "+minUptime.String(), false
			}
		}
	}
	if sc.status.done {
		sc.forbidden, sc.readErr = nil, nil
	}
}

// mayStillCrash is true of a container that has exited, or has yet to outlive a short last run.
func (sc *statusCheck) mayStillCrash(status corev1.ContainerStatus) bool {
	running := status.State.Running
	if running == nil {
		return status.State.Terminated != nil || status.LastTerminationState.Terminated != nil
	}
	return !sc.lasted(running.StartedAt.Time, shortLastRun(status)+minUptime)
}
