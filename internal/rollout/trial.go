package rollout

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// trial is how long a container with no readiness probe must stay up to be believed.
// Kubernetes calls it ready from the instant that it starts, even if it exits the next.
const trial = 5 * time.Second

// confirm is the verdict on a workload whose own status says that it is ready.
// It reads the pods only where no readiness probe vouches for them.
func (h *hearing) confirm(ctx context.Context, template corev1.PodTemplateSpec, current func() []*corev1.Pod) {
	h.row.pass(Ready)
	if !slices.ContainsFunc(template.Spec.Containers, func(c corev1.Container) bool { return c.ReadinessProbe == nil }) {
		return
	}
	for _, pod := range current() {
		for _, status := range pod.Status.ContainerStatuses {
			if containerNamed(pod, status.Name).ReadinessProbe != nil || !h.onTrial(status) {
				continue
			}
			if h.looping(pod, status) {
				h.row.done = false
				h.stuck(pod.Name + " " + h.crashLoop(ctx, pod, podGroup{}))
				return
			}
			if !h.options.glance {
				h.row.State, h.row.Detail, h.row.done = Rolling, "its pods have no readiness probe, and must stay up for "+trial.String(), false
			}
		}
	}
	if h.row.done {
		h.refused, h.passing = nil, nil
	}
}

// onTrial is true of a container that has exited, or has yet to outlive a short last run.
func (h *hearing) onTrial(status corev1.ContainerStatus) bool {
	running := status.State.Running
	if running == nil {
		return status.State.Terminated != nil || status.LastTerminationState.Terminated != nil
	}
	return !h.lasted(running.StartedAt.Time, shortLastRun(status)+trial)
}
