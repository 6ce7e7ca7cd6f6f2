package rollout

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// The resources that only rollouts read.
var (
	ControllerRevisions = builtin(schema.FromAPIVersionAndKind("apps/v1", "ControllerRevision"))
	Events              = builtin(schema.FromAPIVersionAndKind("v1", "Event"))
	Jobs                = builtin(schema.FromAPIVersionAndKind("batch/v1", "Job"))
)

// builtin finds a built-in kind without discovery.
func builtin(kind schema.GroupVersionKind) kube.Resource {
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	namespaced, _ := object.BuiltinScope(kind.GroupKind())
	return kube.Resource{GroupVersionKind: kind, Plural: plural.Resource, Namespaced: namespaced}
}

// Decode converts an object, or a part of one, to its Go type.
func Decode[T any](body map[string]any) (*T, error) {
	typed := new(T)
	// Nothing here reads the managed fields, which would be half of the work.
	body = fields.Overlay(body, map[string]any{"metadata": map[string]any{"managedFields": nil}})
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(body, typed); err != nil {
		return nil, fmt.Errorf("reading a %T: %w", *typed, err)
	}
	return typed, nil
}

// ContainerStatuses lists a pod's init containers and then its containers.
func ContainerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// JobCondition is nil unless the Job has that condition, and it is true.
func JobCondition(job *batchv1.Job, kind batchv1.JobConditionType) *batchv1.JobCondition {
	for _, condition := range job.Status.Conditions {
		if condition.Type == kind && condition.Status == corev1.ConditionTrue {
			return &condition
		}
	}
	return nil
}

// OnDeleteReason explains pods that keep an old template.
const OnDeleteReason = "with the OnDelete strategy, a pod gets the new template only when it is deleted"

// IsOnDelete reports whether a StatefulSet has the OnDelete strategy.
func IsOnDelete(set *appsv1.StatefulSet) bool {
	return set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

// Partition is how many of a StatefulSet's pods, from the first, an update leaves alone.
func Partition(set *appsv1.StatefulSet) int {
	if IsOnDelete(set) {
		return int(ptr.Deref(set.Spec.Replicas, 1))
	}
	return int(ptr.Deref(ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0))
}
