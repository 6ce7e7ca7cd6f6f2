package rollout

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// minUptime is how long a container with no readiness probe must stay up to be believed.
// Kubernetes calls it ready from the instant that it starts, even if it exits the next.
const minUptime = 5 * time.Second

// confirmReady is the verdict on a workload whose own status says that it is ready.
// It reads the pods only where no readiness probe vouches for them.
func (sc *statusCheck) confirmReady(ctx context.Context, template corev1.PodTemplateSpec, current func() []*corev1.Pod) {
	sc.row.pass(Ready)
	if !slices.ContainsFunc(template.Spec.Containers, func(c corev1.Container) bool { return c.ReadinessProbe == nil }) {
		return
	}
	for _, pod := range current() {
		for _, status := range pod.Status.ContainerStatuses {
			if containerNamed(pod, status.Name).ReadinessProbe != nil || !sc.isUnproven(status) {
				continue
			}
			if sc.looping(pod, status) {
				sc.row.done = false
				sc.markStuck(pod.Name + " " + sc.crashLoop(ctx, pod, podGroup{}))
				return
			}
			if !sc.options.singleLook {
				sc.row.State, sc.row.Detail, sc.row.done = Rolling, "its pods have no readiness probe, and must stay up for "+minUptime.String(), false
			}
		}
	}
	if sc.row.done {
		sc.refused, sc.readErr = nil, nil
	}
}

// isUnproven is true of a container that has exited, or has yet to outlive a short last run.
func (sc *statusCheck) isUnproven(status corev1.ContainerStatus) bool {
	running := status.State.Running
	if running == nil {
		return status.State.Terminated != nil || status.LastTerminationState.Terminated != nil
	}
	return !sc.lasted(running.StartedAt.Time, shortLastRun(status)+minUptime)
}
