// Package cascade answers one question from the live cluster: what else disappears if this change is made?
// It follows owner references, a Namespace's contents, a CRD's instances and their stored fields, a PersistentVolume's
// binding and a StatefulSet's retention policy. It only reads, and package guard decides what the answer means.
package cascade

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Change is a delete, or an update of a StatefulSet or a CRD.
type Change struct {
	Cluster *clusters.Cluster
	ID      model.ObjectID
	Live    *kube.Object
	// Next is the object after an update. It is nil for a delete.
	Next map[string]any
	// Since is how recent the reads must be. It is zero for the plan.
	Since time.Time
}

// IDOf is the id of an object on the change's cluster.
func (c Change) IDOf(o *kube.Object) model.ObjectID { return idOn(c.Cluster, o) }

func idOn(c *clusters.Cluster, o *kube.Object) model.ObjectID {
	return model.ObjectID{Cluster: c.Label, Key: object.KeyOf(o.Object)}
}

// Holds reports whether the change deletes the Namespace or the CRD of an object.
func (c Change) Holds(id model.ObjectID) bool {
	switch {
	case c.Next != nil:
		return false
	case c.ID.Is(object.CRD):
		return id.KindID() == c.ID.DefinedKind(object.Defined(c.Live.Object))
	}
	return id.NamespaceID() == c.ID
}

// Effects is what a change takes with it.
type Effects struct {
	// Contents are the objects in a Namespace, or the instances of a CRD.
	Contents []*kube.Object
	// Dependents go by their owner references, or by a retention policy.
	Dependents []*kube.Object
	// Survivors would go the same way, but are meant to stay. What they own is not followed.
	Survivors []Survivor
	// Bindings are the stack's objects that stay, and whose storage would be deleted.
	Bindings []Binding
	// Fields are those that a CRD's instances would lose.
	Fields []LostFields
	// Unseen has the reads that could not be made.
	Unseen []Unseen
}

// Survivor is an object that stays only if it loses its references to the Owners that go.
type Survivor struct {
	*kube.Object
	Ref    kube.Ref
	Owners []types.UID
	// ByPolicy means that the StatefulSet's controller would set such a reference again.
	ByPolicy bool
}

// Binding is a PersistentVolume and its PVC, of which one is deleted and takes the other's storage.
type Binding struct{ Deleted, Staying *kube.Object }

// Unseen is a kind that could not be read.
type Unseen struct {
	kube.Collection
	// Verb is the permission that is missing. It is empty if the read failed for another reason.
	Verb string
	// Owner means that an object of this kind owns a PVC, so that the chain of its owners is not known.
	Owner bool
}

// Reader shares its reads among the changes of one run. It is safe for concurrent use.
type Reader struct {
	graphs   recent[*graph]
	contents recent[contents]
	volumes  recent[[]*kube.Object]
	users    recent[*users]
}

// Of works out what a change takes with it, given what else the run deletes.
func (r *Reader) Of(ctx context.Context, run *Run, c Change) (e Effects, err error) {
	if c.Next != nil && c.ID.Is(object.CRD) {
		return lostFields(ctx, c)
	}
	condemned := condemnedBy(c)
	if c.Next != nil && condemned == nil {
		return e, nil
	}
	g, err := r.graphOf(ctx, run, c.Cluster, c.ID.Namespace, c.Since)
	if err != nil {
		return e, err
	}
	e.Unseen = slices.Clone(g.unseen)
	w := &walk{graph: g, run: run, change: c, effects: &e, fates: map[types.UID]bool{}, visited: map[types.UID]bool{}}
	if c.Next == nil && c.ID.Is(object.Namespace, object.CRD) {
		if !c.Since.IsZero() {
			c.Since = time.Now() // no other change shares this read
		}
		inside, err := r.contents.since(scope{c.Cluster, c.ID.String()}, c.Since, func(contents) (contents, error) { return listContents(ctx, c) })
		if err != nil {
			return e, err
		}
		e.Contents, e.Unseen = inside.objects, slices.Clone(inside.unseen)
	}
	var byPolicy []*kube.Object
	if condemned != nil {
		byPolicy = list.Filter(g.pvcs, condemned)
	}
	w.start(byPolicy)
	return e, r.addBindings(ctx, w)
}

// PVCs lists a namespace's PVCs as the plan saw them. complete is false if that is forbidden.
func (r *Reader) PVCs(ctx context.Context, run *Run, c *clusters.Cluster, namespace string) (pvcs []*kube.Object, complete bool, err error) {
	g, err := r.graphOf(ctx, run, c, namespace, time.Time{})
	if err != nil {
		return nil, false, err
	}
	return g.pvcs, !slices.ContainsFunc(g.unseen, func(u Unseen) bool { return u.GroupKind() == object.PVC }), nil
}
