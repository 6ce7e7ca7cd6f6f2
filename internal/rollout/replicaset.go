package rollout

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"
)

// replicaSets are those of one Deployment, the highest revision first.
type replicaSets []*appsv1.ReplicaSet

func byRevision(sets []*appsv1.ReplicaSet) replicaSets {
	slices.SortFunc(sets, func(a, b *appsv1.ReplicaSet) int { return cmp.Compare(revisionOf(b), revisionOf(a)) })
	return sets
}

// with is the set that has the template, or nil.
func (sets replicaSets) with(template corev1.PodTemplateSpec) *appsv1.ReplicaSet {
	for _, set := range sets {
		if sameTemplate(set.Spec.Template, template) {
			return set
		}
	}
	return nil
}

// revisionOf is 0 for a set that the controller has not numbered.
func revisionOf(set *appsv1.ReplicaSet) int64 {
	revision, _ := deploymentutil.Revision(set)
	return revision
}

func sameTemplate(a, b corev1.PodTemplateSpec) bool {
	return equality.Semantic.DeepEqual(withoutHash(a), withoutHash(b))
}

func withoutHash(template corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	bare := template.DeepCopy()
	delete(bare.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return bare
}
