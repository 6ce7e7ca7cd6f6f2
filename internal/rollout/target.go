// Package rollout has what its packages predict, watch, logs and undo share: the objects
// that they work on, a cache of the cluster, and workloads' revisions and pod templates.
package rollout

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// Target is an object of a stack's resource.
type Target struct {
	Resource, APIVersion, Kind, Namespace, Name string
	// UID, Generation and ResourceVersion, if set, are what the caller has just written. An earlier copy is never used.
	UID, ResourceVersion string
	Generation           int64
	// Transient objects, such as a Job with a TTL, are not missed if they are gone when a wait starts.
	Transient bool
	// Undo and Rollback, if set, are the commands that undo its rollout and roll back its stack, with their flags.
	Undo, Rollback string
	Templates      Templates
	// Health has the user's rules that may target it.
	Health []schema.HealthRule
}

func (t Target) String() string { return t.Key().String() }

// HasPods reports whether the target is a workload or a pod.
func (t Target) HasPods() bool { return t.Key().Is(object.Workloads...) || t.Key().Is(object.Pod) }

// HasRevisions reports whether the target keeps a history, and so can be undone and restarted.
func (t Target) HasRevisions() bool { return t.Key().Is(object.Revisioned...) }

// Address is what the user calls the target: ID, or ID/NAME where its resource has several workloads.
func (t Target) Address(among []Target) string {
	address := t.Resource
	for _, other := range among {
		if other.Resource != t.Resource || other.Key() == t.Key() || !other.HasRevisions() {
			continue
		}
		if other.Name == t.Name {
			return t.FullAddress()
		}
		address = t.Resource + "/" + t.Name
	}
	return address
}

// FullAddress tells apart the workloads of one resource that have the same name.
func (t Target) FullAddress() string {
	return t.Resource + "/" + t.Kind + "/" + t.Namespace + "/" + t.Name
}

// HasReadiness reports whether a wait for the target has anything to wait for.
func (t Target) HasReadiness() bool {
	return len(t.Health) > 0 || t.IsCustom() || t.Key().Is(object.PVC, object.Service, object.APIService) || t.HasPods() && !t.Key().Is(object.CronJob)
}

// IsCustom reports whether the target is a custom resource.
func (t Target) IsCustom() bool {
	_, builtin := object.BuiltinScope(t.Key().GroupKind())
	return !builtin
}

// is reports whether found is the object that the caller wrote, or a later version of it.
func (t Target) is(found metav1.Object) bool {
	// A Service or a ConfigMap has no generation, and an aggregated API's resource versions may have no order.
	order, err := resourceversion.CompareResourceVersion(found.GetResourceVersion(), t.ResourceVersion)
	return (t.UID == "" || t.UID == string(found.GetUID())) && found.GetGeneration() >= t.Generation && (err != nil || order >= 0)
}

// Ref is the address of a target of a built-in kind.
func (t Target) Ref() kube.Ref { return builtin(t.GroupVersionKind()).In(t.Namespace).Named(t.Name) }

// GroupVersionKind is the target's type.
func (t Target) GroupVersionKind() k8sschema.GroupVersionKind {
	return k8sschema.FromAPIVersionAndKind(t.APIVersion, t.Kind)
}

// Key identifies the target in its cluster.
func (t Target) Key() object.Key {
	return object.Key{Group: t.GroupVersionKind().Group, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name}
}

// Count is a number and its noun, such as "2 pods".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
