package model

import (
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// Recorded is the state as a run read it, with its entries indexed by object.
type Recorded struct {
	*state.State
	// StateNamespace is the Namespace that holds the state.
	StateNamespace ObjectID
	entries        map[ObjectID][]ResourceEntry
	images         map[string]string
}

// ResourceEntry is one resource's entry for an object.
type ResourceEntry struct {
	Resource string
	*state.Entry
}

// NewRecorded indexes a state.
func NewRecorded(s *state.State, stateNamespace ObjectID) *Recorded {
	r := &Recorded{State: s, StateNamespace: stateNamespace, entries: map[ObjectID][]ResourceEntry{}, images: map[string]string{}}
	for _, id := range s.IDs() {
		if built := s.Resources[id].Image; built != nil {
			r.images[built.Fingerprint] = built.Reference
		}
		for _, entry := range s.Resources[id].Objects {
			r.entries[IDOf(entry)] = append(r.entries[IDOf(entry)], ResourceEntry{id, entry})
		}
	}
	return r
}

// EntriesFor lists the entries for an object.
func (r *Recorded) EntriesFor(id ObjectID) []ResourceEntry { return r.entries[id] }

// EntryBy is one resource's entry for an object, or nil.
func (r *Recorded) EntryBy(resource string, id ObjectID) *state.Entry {
	for _, recorded := range r.entries[id] {
		if recorded.Resource == resource {
			return recorded.Entry
		}
	}
	return nil
}

// Image is the reference of the recorded image with that fingerprint, or "".
func (r *Recorded) Image(fingerprint string) string { return r.images[fingerprint] }

// ObjectCount is how many objects are recorded.
func (r *Recorded) ObjectCount() int { return len(r.entries) }

// Entry is what the stack knows of an object, by whichever resource, or nil.
func (r *Recorded) Entry(id ObjectID) *state.Entry {
	var best *state.Entry
	sending := false
	for _, recorded := range r.entries[id] {
		if best == nil || best.UID == "" || best.IsAdoption() {
			best = recorded.Entry
		}
		sending = sending || recorded.Sending
	}
	if sending && !best.Sending {
		best = new(*best)
		best.Sending = true
	}
	return best
}

// ObjectDigest is the digest of an object's body, as its entry records it.
func (r *Recorded) ObjectDigest(content map[string]any) string {
	return r.ObjectKey(object.KeyOf(content)).Digest(content)
}

// Order is the order in which the recorded resources would be applied, and its edges, inferred ones too.
func (r *Recorded) Order() ([]string, map[string][]string) {
	ids, written := r.IDs(), map[string][]string{}
	for id, record := range r.Resources {
		written[id] = record.DependsOn
	}
	// Records written by different runs may form a cycle, or name a resource that is gone.
	placed := map[string]bool{}
	var declared []object.Declared
	for _, id := range object.Order(ids, written) {
		written[id] = list.Filter(written[id], func(first string) bool { return placed[first] })
		placed[id] = true
		for _, entry := range r.Resources[id].Objects {
			declared = append(declared, object.Declared{Resource: id, Cluster: entry.Cluster, Key: entry.Key, Defines: entry.Defines})
		}
	}
	edges := object.Relate(written, declared).Edges
	return object.Order(ids, edges), edges
}
