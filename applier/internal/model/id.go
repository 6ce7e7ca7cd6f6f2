// Package model has the values that pass between the applier's stages. Nothing changes one after its stage has returned it.
package model

import (
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// ObjectID is what makes an object the same object: its cluster's label in the state, and its key.
type ObjectID struct {
	Cluster string
	object.Key
}

// IDOf is the id of the object that an entry is on.
func IDOf(entry *state.Entry) ObjectID { return ObjectID{entry.Cluster, entry.Key} }

// NamespaceID is the id of the Namespace that the object is in.
func (id ObjectID) NamespaceID() ObjectID {
	return ObjectID{id.Cluster, object.NamespaceKey(id.Namespace)}
}

// KindID is a kind on one cluster.
type KindID struct {
	Cluster string
	Kind    kubeschema.GroupKind
}

// KindID is the object's kind on its cluster.
func (id ObjectID) KindID() KindID { return KindID{id.Cluster, id.GroupKind()} }

// DefinedKind is the kind that a CRD with this definition serves on its cluster.
func (id ObjectID) DefinedKind(d *object.Definition) KindID { return KindID{id.Cluster, d.GroupKind()} }

// IsCustom reports whether the kind is of a group that Kubernetes does not bring.
func (id ObjectID) IsCustom() bool {
	_, builtin := object.BuiltinScope(id.GroupKind())
	return !builtin
}

// RunsOnce reports whether the object does its work once, when it is created.
func (id ObjectID) RunsOnce() bool { return id.Is(object.Job, object.Pod) }

// CanLoseData reports whether the object is of a kind that holds data, or other objects that do.
func (id ObjectID) CanLoseData() bool {
	return id.Is(object.Namespace, object.CRD, object.StatefulSet, object.PVC, object.Volume)
}
