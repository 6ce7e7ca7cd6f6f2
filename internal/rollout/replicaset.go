package rollout

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"
)

// ReplicaSets are those of one Deployment, the highest revision first.
type ReplicaSets []*appsv1.ReplicaSet

// ByRevision sorts sets in place.
func ByRevision(sets []*appsv1.ReplicaSet) ReplicaSets {
	slices.SortFunc(sets, func(a, b *appsv1.ReplicaSet) int { return cmp.Compare(RevisionNumber(b), RevisionNumber(a)) })
	return sets
}

// With is the set that has the template, or nil.
func (sets ReplicaSets) With(template corev1.PodTemplateSpec) *appsv1.ReplicaSet {
	for _, set := range sets {
		if SameTemplate(set.Spec.Template, template) {
			return set
		}
	}
	return nil
}

// RevisionNumber is 0 for a set that the controller has not numbered.
func RevisionNumber(set *appsv1.ReplicaSet) int64 {
	revision, _ := deploymentutil.Revision(set)
	return revision
}

// SameTemplate ignores the label that a Deployment adds to the templates of its ReplicaSets.
func SameTemplate(a, b corev1.PodTemplateSpec) bool {
	return equality.Semantic.DeepEqual(withoutHash(a), withoutHash(b))
}

func withoutHash(template corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	bare := template.DeepCopy()
	delete(bare.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return bare
}
