package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubectl/pkg/polymorphichelpers"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"
	"k8s.io/utils/ptr"
)

func (h *hearing) deployment(ctx context.Context, d *appsv1.Deployment) {
	status := d.Status
	h.counts(ptr.Deref(d.Spec.Replicas, 1), status.Replicas, status.ReadyReplicas, status.UpdatedReplicas, status.AvailableReplicas)
	done := rolledOut(&polymorphichelpers.DeploymentStatusViewer{}, d)
	switch {
	case d.Spec.Paused && done:
		h.row.pass(Paused)
	case !h.observed(d, status.ObservedGeneration):
	case d.Spec.Paused:
		h.row.State, h.row.Cause = Paused, "the rollout goes on only when the Deployment is resumed"
	case done:
		h.confirm(ctx, d.Spec.Template, func() []*corev1.Pod { return h.podsOfDeployment(ctx, d).current })
	default:
		h.unfinishedDeployment(ctx, d)
	}
	if h.row.State == Stuck {
		h.wayBack(ctx, d)
	}
	if d.Spec.Paused {
		h.row.State = Paused
	}
}

func (h *hearing) podsOfDeployment(ctx context.Context, d *appsv1.Deployment) (pods podGroup) {
	sets := h.replicaSets(ctx, d)
	current := sets.with(d.Spec.Template)
	for _, set := range sets {
		for _, pod := range h.pods(ctx, set) {
			pods.add(pod, set == current)
		}
	}
	return pods
}

func (h *hearing) unfinishedDeployment(ctx context.Context, d *appsv1.Deployment) {
	pods := h.podsOfDeployment(ctx, d)
	cause := h.stall(ctx, pods)
	if refusal := deploymentutil.GetDeploymentCondition(d.Status, appsv1.DeploymentReplicaFailure); refusal != nil && refusal.Status == corev1.ConditionTrue {
		cause = cmp.Or(cause, h.refusedPods(refusal.Message, refusal.LastTransitionTime.Time, pods))
	}
	// After an undo, the deadline of the revision that was left lingers until its pods have gone.
	current := h.replicaSets(ctx, d).with(d.Spec.Template)
	recovered := current != nil && current.Status.AvailableReplicas >= h.row.Desired
	if progress := deploymentutil.GetDeploymentCondition(d.Status, appsv1.DeploymentProgressing); progress != nil && progress.Status == corev1.ConditionFalse && !recovered {
		if progress.Reason == deploymentutil.TimedOutReason {
			h.row.hopeless = true
			cause = lines(cause, fmt.Sprintf("it passed its progress deadline of %ds", ptr.Deref(d.Spec.ProgressDeadlineSeconds, 0)))
		} else {
			cause = cmp.Or(cause, progress.Message)
		}
	}
	h.stuck(cause)
}

func (h *hearing) wayBack(ctx context.Context, d *appsv1.Deployment) {
	sets := h.replicaSets(ctx, d)
	current := sets.with(d.Spec.Template)
	back := sets.fallback(current)
	if back == nil || h.onlyScaling(ctx, d) {
		return
	}
	serving := 0
	for _, set := range sets {
		if set != current {
			serving += int(set.Status.ReadyReplicas)
		}
	}
	h.row.OldServing, h.row.Undo = &serving, fmt.Sprintf("%s --to-revision %d", h.undoCommand(), revisionOf(back))
}

// onlyScaling is true of a Deployment whose rollout ended well, and that now
// lacks room for more pods. No undo would cure that.
func (h *hearing) onlyScaling(ctx context.Context, d *appsv1.Deployment) bool {
	progress := deploymentutil.GetDeploymentCondition(d.Status, appsv1.DeploymentProgressing)
	if progress == nil || progress.Reason != "NewReplicaSetAvailable" || d.Status.Replicas != d.Status.UpdatedReplicas {
		return false
	}
	return !slices.ContainsFunc(h.podsOfDeployment(ctx, d).current, func(pod *corev1.Pod) bool { return h.crashLoop(ctx, pod, podGroup{}) != "" })
}
