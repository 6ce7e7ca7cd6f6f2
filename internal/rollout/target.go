// Package rollout says what a change will do to a workload's pods, what its
// rollout is doing now and why it is stuck, and takes it back.
package rollout

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Target is an object of a stack's resource.
type Target struct {
	Resource, APIVersion, Kind, Namespace, Name string
	// UID and Generation, if set, are what the caller has just written. An earlier copy is never judged.
	UID        string
	Generation int64
	// Transient objects, such as a Job with a TTL, are not missed if they are gone when a wait starts.
	Transient bool
	// Undo and Rollback, if set, are the commands that take back it and its stack, with the flags that lead there.
	Undo, Rollback string
	Templates      Templates
}

func (t Target) String() string { return t.key().String() }

// HasPods reports whether the target is a workload or a pod.
func (t Target) HasPods() bool { return t.key().Is(object.Workloads...) || t.key().Is(object.Pod) }

// HasRevisions reports whether the target keeps a history, and so can be undone and restarted.
func (t Target) HasRevisions() bool { return t.key().Is(object.Revisioned...) }

// Address is what the user calls the target: ID, or ID/NAME where its resource has several workloads.
func (t Target) Address(among []Target) string {
	address := t.Resource
	for _, other := range among {
		if other.Resource != t.Resource || other.key() == t.key() || !other.HasRevisions() {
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
	return t.isCustom() || t.HasPods() && !t.key().Is(object.CronJob)
}

func (t Target) isCustom() bool {
	_, builtin := object.BuiltinScope(t.key().GroupKind())
	return !builtin
}

// is reports whether found is the object that the caller wrote, or a later version of it.
func (t Target) is(found metav1.Object) bool {
	return (t.UID == "" || t.UID == string(found.GetUID())) && found.GetGeneration() >= t.Generation
}

func (t Target) kind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(t.APIVersion, t.Kind)
}

func (t Target) key() object.Key {
	return object.Key{Group: t.kind().Group, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
