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
func (sc *statusCheck) confirm(ctx context.Context, template corev1.PodTemplateSpec, current func() []*corev1.Pod) {
	sc.row.pass(Ready)
	if !slices.ContainsFunc(template.Spec.Containers, func(c corev1.Container) bool { return c.ReadinessProbe == nil }) {
		return
	}
	for _, pod := range current() {
		for _, status := range pod.Status.ContainerStatuses {
			if containerNamed(pod, status.Name).ReadinessProbe != nil || !sc.onTrial(status) {
				continue
			}
			if sc.looping(pod, status) {
				sc.row.done = false
				sc.stuck(pod.Name + " " + sc.crashLoop(ctx, pod, podGroup{}))
				return
			}
			if !sc.options.glance {
				sc.row.State, sc.row.Detail, sc.row.done = Rolling, "its pods have no readiness probe, and must stay up for "+trial.String(), false
			}
		}
	}
	if sc.row.done {
		sc.refused, sc.readErr = nil, nil
	}
}

// onTrial is true of a container that has exited, or has yet to outlive a short last run.
func (sc *statusCheck) onTrial(status corev1.ContainerStatus) bool {
	running := status.State.Running
	if running == nil {
		return status.State.Terminated != nil || status.LastTerminationState.Terminated != nil
	}
	return !sc.lasted(running.StartedAt.Time, shortLastRun(status)+trial)
}
