// Package journal is the state while a run changes it. Each intent is saved before it is acted on, so that a killed run forgets nothing.
package journal

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Journal is safe for concurrent use.
type Journal struct {
	store    *state.Store
	clusters *clusters.Set
	gate     *Gate
	before   *model.Recorded

	mu sync.Mutex
	// records have no Objects: entries has them, by object and then by resource.
	records map[string]*state.Resource
	entries map[model.ObjectID]map[string]*state.Entry
	// digest is that of the last apply that succeeded.
	digest  string
	history state.History
	edits   int

	saving sync.Mutex
	saved  int
	writes atomic.Int64
}

// New starts from the state as it was read. It writes nothing until it is locked.
func New(before *model.Recorded, store *state.Store, set *clusters.Set, gate *Gate) *Journal {
	j := &Journal{
		store: store, clusters: set, gate: gate, before: before, edits: 1, // a new holder of the lock rewrites the state first
		records: map[string]*state.Resource{}, entries: map[model.ObjectID]map[string]*state.Entry{}, digest: before.AppliedDigest, history: before.History,
	}
	for id, resource := range before.Resources {
		record := *resource
		record.Objects, record.Cloud = nil, slices.Clone(resource.Cloud)
		j.records[id] = &record
		for _, entry := range resource.Objects {
			j.put(id, *entry)
		}
	}
	return j
}

func (j *Journal) put(resource string, entry state.Entry) *state.Entry {
	id := model.IDOf(&entry)
	if j.entries[id] == nil {
		j.entries[id] = map[string]*state.Entry{}
	}
	j.entries[id][resource] = &entry
	return &entry
}

func (j *Journal) edit(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
	j.edits++
}

// Restored reports whether the state came from a backup, so that its objects' new UIDs are still to be saved.
func (j *Journal) Restored() bool { return j.before.Restored != nil }

// Records reports whether the resource has an entry for the object by now.
func (j *Journal) Records(resource string, id model.ObjectID) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.entries[id][resource] != nil
}

// Succeeded records the digest of an apply that has made all its changes.
func (j *Journal) Succeeded(digest string) { j.edit(func() { j.digest = digest }) }

// isSaved is false for a resource that holds nothing, and is not applied either.
func isSaved(id string, record *state.Resource, holdsObjects bool) bool {
	// Other stacks go on reading the old outputs while new ones are applied.
	isRead := id == schema.OutputsID && len(record.Outputs) > 0
	return record.IsApplied() || holdsObjects || len(record.Cloud) > 0 || isRead
}

// State assembles what is recorded now.
func (j *Journal) State() *state.State {
	j.mu.Lock()
	defer j.mu.Unlock()
	s := &state.State{
		Version: state.Version, Stack: j.before.Stack, Stage: j.before.Stage, Keys: j.before.Keys, AppliedDigest: j.digest, History: j.history,
		Home: j.before.Home, FormerHomes: j.before.FormerHomes, MovedFrom: j.before.MovedFrom, NamespaceUID: j.before.NamespaceUID,
		Clusters: map[string]state.Cluster{}, Resources: map[string]*state.Resource{},
	}
	objects, used := map[string][]*state.Entry{}, map[string]bool{}
	for _, entries := range j.entries {
		for id, entry := range entries {
			objects[id], used[entry.Cluster] = append(objects[id], new(*entry)), true
		}
	}
	for id, record := range j.records {
		if !isSaved(id, record, len(objects[id]) > 0) {
			continue
		}
		resource := *record
		resource.Objects, resource.Cloud = objects[id], slices.Clone(record.Cloud)
		// The entry that it was set for may have been dropped since.
		resource.ExtraKeep = record.ExtraKeep && slices.ContainsFunc(resource.Objects, func(entry *state.Entry) bool { return entry.Keep })
		slices.SortFunc(resource.Objects, func(a, b *state.Entry) int { return a.Compare(b.Key) })
		s.Resources[id], used[record.Cluster] = &resource, true
		for _, entry := range record.Cloud {
			used[entry.Cluster] = true
		}
	}
	for label := range used {
		s.Clusters[label] = j.clusters.Record(label)
	}
	return s
}

func (j *Journal) editCount() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.edits
}

// Save returns once every edit made so far is in the cluster. Callers that wait together share one write.
func (j *Journal) Save(ctx context.Context) error {
	needed := j.editCount()
	j.saving.Lock()
	defer j.saving.Unlock()
	if j.saved >= needed {
		return nil
	}
	edits := j.editCount()
	err := j.store.Save(context.WithoutCancel(ctx), j.State())
	if err == nil {
		j.saved = edits
		j.writes.Add(1)
	}
	j.gate.overtaken.Store(errors.Is(err, state.ErrChanged))
	return err
}

// Writes is how often the run has written the state.
func (j *Journal) Writes() int { return int(j.writes.Load()) }

// SaveOrRemove is a destroy's last write: it deletes the state if that records nothing more, after its revisions.
func (j *Journal) SaveOrRemove(ctx context.Context, removeRevisions func(context.Context) error) error {
	if s := j.State(); len(s.Resources) == 0 {
		if s.History.Last > 0 {
			if err := removeRevisions(context.WithoutCancel(ctx)); err != nil {
				return errors.Join(err, j.Save(ctx))
			}
		}
		return j.store.Remove(context.WithoutCancel(ctx), s)
	}
	return j.Save(ctx)
}
