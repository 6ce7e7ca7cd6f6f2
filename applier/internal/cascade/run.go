package cascade

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Run is the rest of what a run does. The garbage collector takes an object only when all of its owners are gone,
// so no delete can be checked alone.
type Run struct {
	// Own are the stack's objects.
	Own []Own
	// Theirs are the objects that other stacks protect or retain.
	Theirs []Own
	// Stays reports whether an object is meant to outlive the run.
	Stays func(model.ObjectID, *kube.Object) bool

	deleted    map[types.UID]bool
	namespaces map[model.ObjectID]bool
	kinds      map[model.KindID]bool
}

// Own is an object that a stack records.
type Own struct {
	ID      model.ObjectID
	Version string
	// Live is nil unless the plan has read it.
	Live *kube.Object
	// Stays means that the run does not delete it, and Guarded that it is also protected, retained or shown as kept.
	Stays, Guarded bool
}

// NewRun returns a run that deletes nothing yet.
func NewRun() *Run {
	return &Run{deleted: map[types.UID]bool{}, namespaces: map[model.ObjectID]bool{}, kinds: map[model.KindID]bool{}}
}

// Delete adds an object that the run deletes.
func (r *Run) Delete(id model.ObjectID, live *kube.Object) {
	r.deleted[live.GetUID()] = true
	switch {
	case id.Is(object.Namespace):
		r.namespaces[id] = true
	case id.Is(object.CRD):
		r.kinds[id.DefinedKind(object.Defined(live.Object))] = true
	}
}

// Deletes reports whether the run deletes the object itself.
func (r *Run) Deletes(o *kube.Object) bool { return r.deleted[o.GetUID()] }

// DeletesHolderOf reports whether the run deletes the object's Namespace or CRD.
func (r *Run) DeletesHolderOf(id model.ObjectID) bool {
	return r.namespaces[id.NamespaceID()] || r.kinds[id.KindID()]
}
