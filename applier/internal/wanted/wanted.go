// Package wanted indexes the objects that a stack wants. Unlike the values of
// package model, the index follows the run, as resources are planned again and applied.
package wanted

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// Index says who wants each object, and what the run has yet to do to it. It is safe for concurrent use.
type Index struct {
	recorded *model.Recorded

	mu          sync.RWMutex
	owners      map[model.ObjectID][]Owner
	byResource  map[string][]model.ObjectID
	byUID       map[types.UID][]model.ObjectID
	readers     map[model.ObjectID]string
	writes      map[model.ObjectID]Write
	definitions map[model.KindID]model.ObjectID
	uncertain   bool
}

// Owner is a resource that wants an object.
type Owner struct {
	Resource   string
	Hook, Keep bool
	// digest is empty where the content is not known.
	digest string
	source schema.Position
}

// Write is an object that the run has in hand. The zero value stands for any other.
type Write struct {
	// As it was read, the object was Terminating, that or missing (Absent), or either of those or unlike what is sent now (Differs).
	Terminating, Absent, Differs bool
	Applied                      bool
	Defines                      *object.Definition
}

// Outstanding reports whether the run has yet to create or change the object.
func (w Write) Outstanding() bool { return w.Differs && !w.Applied }

// New indexes what a stack desires.
func New(recorded *model.Recorded, desired *model.Desired, live model.Live) *Index {
	x := &Index{
		recorded: recorded, owners: map[model.ObjectID][]Owner{}, byResource: map[string][]model.ObjectID{},
		byUID: map[types.UID][]model.ObjectID{}, writes: map[model.ObjectID]Write{}, definitions: map[model.KindID]model.ObjectID{},
		readers: map[model.ObjectID]string{},
	}
	for _, r := range desired.Resources {
		x.add(r, live)
	}
	return x
}

// Replace sets what a resource wants, now that it has been planned again. It fails if another declares one of its objects differently.
func (x *Index) Replace(r *model.DesiredResource, live model.Live) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, o := range r.Objects {
		for _, other := range x.owners[o.ID] {
			if other.Resource != r.ID && other.digest != "" && other.digest != o.Digest && r.Scope == model.Whole && o.Hook == nil && !o.InCRDsFolder && !o.ID.Is(object.Namespace) {
				return object.Duplicate{
					First:  object.Declared{Resource: other.Resource, Key: o.ID.Key, Source: other.source},
					Second: object.Declared{Resource: r.ID, Key: o.ID.Key, Source: o.Source},
				}
			}
		}
	}
	earlier := x.byResource[r.ID]
	for _, id := range earlier {
		x.owners[id] = list.Filter(x.owners[id], func(m Owner) bool { return m.Resource != r.ID })
	}
	x.add(r, live)
	for _, id := range earlier {
		if len(x.owners[id]) == 0 && !x.writes[id].Applied {
			delete(x.writes, id) // the run will not write it after all
		}
	}
	return nil
}

func (x *Index) add(r *model.DesiredResource, live model.Live) {
	x.uncertain = x.uncertain || r.Pending || (r.Release != nil && r.Release.MayChange)
	x.byResource[r.ID] = r.Wants()
	if e := r.Spec.Existing; e != nil {
		key := object.KeyOf(map[string]any{"apiVersion": e.APIVersion, "kind": e.Kind, "metadata": map[string]any{"name": e.Name}})
		// Its kind may have no namespace.
		for _, key.Namespace = range []string{"", r.Spec.Namespace} {
			x.readers[model.ObjectID{Cluster: r.Cluster.Label, Key: key}] = r.ID
		}
	}
	known := ownersOf(r)
	for _, id := range x.byResource[r.ID] {
		owner := known[id]
		owner.Resource, owner.Keep, owner.source = r.ID, owner.Keep || r.Spec.Retain, r.Spec.Source
		x.owners[id] = append(x.owners[id], owner)
	}
	for _, o := range r.Objects {
		entry, absent := x.recorded.Entry(o.ID), !model.Exists(live[o.ID])
		x.writes[o.ID] = Write{
			Terminating: model.IsTerminating(live[o.ID]), Absent: absent,
			Differs: absent || entry == nil || entry.Digest != o.Digest, Defines: o.Defines,
		}
		if found := live[o.ID]; found != nil && !slices.Contains(x.byUID[found.GetUID()], o.ID) {
			x.byUID[found.GetUID()] = append(x.byUID[found.GetUID()], o.ID)
		}
		if o.Defines != nil {
			x.definitions[o.ID.DefinedKind(o.Defines)] = o.ID
		}
	}
}

// ownersOf describes a resource's objects: as it declares them now if it is applied in full, and else as they are recorded.
func ownersOf(r *model.DesiredResource) map[model.ObjectID]Owner {
	known := map[model.ObjectID]Owner{}
	for _, entry := range r.Entries() {
		owner := Owner{Hook: entry.Hook, Keep: entry.Keep}
		if !entry.Hook && (r.Scope == model.Unchanged || r.Scope == model.Partial) {
			owner.digest = entry.Digest
		}
		known[model.IDOf(entry)] = owner
	}
	if r.Scope != model.Whole {
		return known
	}
	for _, id := range r.IdleHooks {
		known[id] = Owner{Hook: true}
	}
	for _, o := range r.Objects {
		owner := Owner{Hook: o.Hook != nil, Keep: o.Keep}
		if o.Hook == nil && !o.Body.HasPlaceholders() {
			owner.digest = o.Digest
		}
		known[o.ID] = owner
	}
	return known
}

// MarkApplied notes that the server has taken an object.
func (x *Index) MarkApplied(id model.ObjectID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	write := x.writes[id]
	write.Applied = true
	x.writes[id] = write
}

// Owners lists the resources that want an object.
func (x *Index) Owners(id model.ObjectID) []Owner {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.owners[id]
}

// Reader names an Existing that stands for the object, or is "".
func (x *Index) Reader(id model.ObjectID) string {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.readers[id]
}

// Has reports whether any resource wants the object.
func (x *Index) Has(id model.ObjectID) bool { return len(x.Owners(id)) > 0 }

// By reports whether that resource wants the object.
func (x *Index) By(resource string, id model.ObjectID) bool {
	return slices.ContainsFunc(x.Owners(id), func(m Owner) bool { return m.Resource == resource })
}

// OwnerOfUID recognises a wanted object even where two routes to one cluster could not be told to be one.
func (x *Index) OwnerOfUID(uid string) string {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, id := range x.byUID[types.UID(uid)] {
		if owners := x.owners[id]; len(owners) > 0 {
			return owners[0].Resource
		}
	}
	return ""
}

// Write says what the run does to an object.
func (x *Index) Write(id model.ObjectID) Write {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.writes[id]
}

// Definition says what the run does to the CRD of an object's kind.
func (x *Index) Definition(id model.ObjectID) Write {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.writes[x.definitions[id.KindID()]]
}

// Uncertain reports whether some resource's objects were unknown when the run began.
func (x *Index) Uncertain() bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.uncertain
}

// Matching lists, in order, the wanted objects that pass a test.
func (x *Index) Matching(test func(model.ObjectID) bool) []model.ObjectID {
	x.mu.RLock()
	defer x.mu.RUnlock()
	var ids []model.ObjectID
	for id, owners := range x.owners {
		if len(owners) > 0 && test(id) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b model.ObjectID) int { return a.Compare(b.Key) })
	return ids
}
