package rollout

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"
	"k8s.io/utils/ptr"

	"github.com/alchemy/alchemy/internal/state"
)

// Hash identifies the template that was sent. It is nil if none is remembered.
func (t Templates) Hash() []byte { return t.Sent[:min(len(t.Sent), hashSize)] }

// HashOf identifies a template in the same way.
func (t Templates) HashOf(template corev1.PodTemplateSpec) []byte {
	sum := templateHash(t.Key, template)
	return sum[:]
}

// Availability says whether the template that was sent has had an available pod, as far as the live workload's status can tell.
func (t Templates) Availability(live *unstructured.Unstructured) state.Availability {
	if live == nil || t.Sent == nil || len(t.Edits(live)) > 0 {
		return ""
	}
	workload := typed(live.DeepCopy())
	switch p := progressOf(workload); {
	case t.WasReady(podTemplate(workload)):
		return state.Available
	case p.observed < workload.GetGeneration():
		return ""
	case p.available > p.pods-p.upToDate:
		return state.Available
	case p.desired == 0 || p.inconclusive:
		return ""
	}
	return state.NeverAvailable
}

// progress is the status of a Deployment, a StatefulSet or a DaemonSet.
type progress struct {
	observed                           int64
	desired, pods, upToDate, available int32
	// inconclusive means that having no new pod available proves nothing: the rollout is held back, or had finished before the pods failed.
	inconclusive bool
}

func progressOf(workload metav1.Object) progress {
	switch w := workload.(type) {
	case *appsv1.Deployment:
		s, condition := w.Status, deploymentutil.GetDeploymentCondition(w.Status, appsv1.DeploymentProgressing)
		finished := condition != nil && condition.Reason == "NewReplicaSetAvailable"
		return progress{s.ObservedGeneration, ptr.Deref(w.Spec.Replicas, 1), s.Replicas, s.UpdatedReplicas, s.AvailableReplicas, finished || w.Spec.Paused}
	case *appsv1.StatefulSet:
		s := w.Status
		heldBack := Partition(w) > 0 && s.UpdatedReplicas == 0
		return progress{s.ObservedGeneration, ptr.Deref(w.Spec.Replicas, 1), s.Replicas, s.UpdatedReplicas, s.AvailableReplicas, heldBack || s.CurrentRevision == s.UpdateRevision}
	case *appsv1.DaemonSet:
		s := w.Status
		heldBack := w.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType && s.UpdatedNumberScheduled == 0
		return progress{s.ObservedGeneration, s.DesiredNumberScheduled, s.DesiredNumberScheduled, s.UpdatedNumberScheduled, s.NumberAvailable, heldBack}
	}
	return progress{}
}

// allUpToDate is true of a workload that has pods, all of its present template and all available.
func allUpToDate(workload metav1.Object) bool {
	p := progressOf(workload)
	return p.observed >= workload.GetGeneration() && p.pods > 0 && p.upToDate == p.pods && p.available == p.pods
}
