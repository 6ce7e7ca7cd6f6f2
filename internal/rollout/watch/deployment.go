package watch

import (
	"cmp"
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubectl/pkg/polymorphichelpers"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"
	"k8s.io/utils/ptr"
)

func (sc *statusCheck) deployment(ctx context.Context, d *appsv1.Deployment) {
	status := d.Status
	sc.setCounts(ptr.Deref(d.Spec.Replicas, 1), status.Replicas, status.ReadyReplicas, status.UpdatedReplicas, status.AvailableReplicas)
	sc.explainMinReady(d.Spec.MinReadySeconds)
	done := rolledOut(&polymorphichelpers.DeploymentStatusViewer{}, d)
	switch {
	case d.Spec.Paused && done:
		sc.status.pass(Paused)
	case d.Spec.Paused && sc.passIfPausedByStack(ctx, d, "paused"):
	case !sc.observed(d, status.ObservedGeneration):
	case d.Spec.Paused:
		sc.status.State, sc.status.Cause = Paused, "the rollout goes on only when the Deployment is resumed"
	case done:
		sc.confirmReady(ctx, d.Spec.Template, func() []*corev1.Pod { return sc.podsOfDeployment(ctx, d).current })
	default:
		sc.unfinishedDeployment(ctx, d)
	}
	if sc.status.State == Stuck {
		sc.adviseDeploymentUndo(ctx, d)
	}
	if d.Spec.Paused {
		sc.status.State = Paused
	}
}

func (sc *statusCheck) podsOfDeployment(ctx context.Context, d *appsv1.Deployment) (pods podGroup) {
	sets := sc.replicaSets(ctx, d)
	current := sets.With(d.Spec.Template)
	for _, set := range sets {
		for _, pod := range sc.pods(ctx, set) {
			pods.add(pod, set == current)
		}
	}
	return pods
}

func (sc *statusCheck) unfinishedDeployment(ctx context.Context, d *appsv1.Deployment) {
	pods := sc.podsOfDeployment(ctx, d)
	cause := sc.stall(ctx, pods)
	if refusal := deploymentutil.GetDeploymentCondition(d.Status, appsv1.DeploymentReplicaFailure); refusal != nil && refusal.Status == corev1.ConditionTrue {
		cause = cmp.Or(cause, sc.refusedPods(refusal.Message, refusal.LastTransitionTime.Time, pods))
	}
	// After an undo, the condition of the abandoned revision remains until its pods have gone.
	current := sc.replicaSets(ctx, d).With(d.Spec.Template)
	recovered := current != nil && current.Status.AvailableReplicas >= sc.status.Desired
	if progress := deploymentutil.GetDeploymentCondition(d.Status, appsv1.DeploymentProgressing); progress != nil && progress.Status == corev1.ConditionFalse && !recovered {
		if progress.Reason == deploymentutil.TimedOutReason {
			sc.status.failed = true
			cause = lines(cause, fmt.Sprintf("it passed its progress deadline of %ds", ptr.Deref(d.Spec.ProgressDeadlineSeconds, 0)))
		} else {
			cause = cmp.Or(cause, progress.Message)
		}
	}
	sc.markStuck(cause)
}
