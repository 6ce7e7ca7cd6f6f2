package applier

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/alchemy/alchemy/internal/state"
)

// ledger is the state while a run changes it.
type ledger struct {
	store *state.Store
	sites *sites
	base  *state.State

	mu sync.Mutex
	// records have no Objects: claims has them, by object and then by resource.
	records map[string]*state.Resource
	claims  map[place]map[string]*state.Claim
	edits   int

	saving sync.Mutex
	saved  int
	// overtaken is set once another run has written the state.
	overtaken atomic.Bool
}

func newLedger(before *state.State, store *state.Store, sites *sites) *ledger {
	l := &ledger{
		store: store, sites: sites, base: before, edits: 1, // a new holder rewrites the state first
		records: map[string]*state.Resource{}, claims: map[place]map[string]*state.Claim{},
	}
	for id, resource := range before.Resources {
		record := *resource
		record.Objects, record.Cloud = nil, slices.Clone(resource.Cloud)
		l.records[id] = &record
		for _, claim := range resource.Objects {
			l.put(id, *claim)
		}
	}
	return l
}

func (l *ledger) put(id string, claim state.Claim) *state.Claim {
	at := placeOf(&claim)
	if l.claims[at] == nil {
		l.claims[at] = map[string]*state.Claim{}
	}
	l.claims[at][id] = &claim
	return &claim
}

func (l *ledger) edit(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.edits++
}

// state assembles what is recorded now. A resource that holds nothing, and is not applied either, is left out.
func (l *ledger) state() (s *state.State, edits int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s = &state.State{
		Version: state.Version, Stack: l.base.Stack, Stage: l.base.Stage, Key: l.base.Key,
		Clusters: map[string]state.Cluster{}, Resources: map[string]*state.Resource{},
	}
	objects := map[string][]*state.Claim{}
	used := map[string]bool{}
	for _, holders := range l.claims {
		for id, claim := range holders {
			objects[id], used[claim.Cluster] = append(objects[id], new(*claim)), true
		}
	}
	for id, record := range l.records {
		if record.Fingerprint == "" && len(objects[id]) == 0 && len(record.Cloud) == 0 {
			continue
		}
		resource := *record
		resource.Objects, resource.Cloud = objects[id], slices.Clone(record.Cloud)
		slices.SortFunc(resource.Objects, func(a, b *state.Claim) int { return a.Compare(b.Key) })
		s.Resources[id], used[record.Cluster] = &resource, true
		for _, claim := range record.Cloud {
			used[claim.Cluster] = true
		}
	}
	for label := range used {
		s.Clusters[label] = l.sites.record(label)
	}
	return s, l.edits
}

// save returns once every edit made so far is in the cluster. Callers that wait together share one write.
func (l *ledger) save(ctx context.Context) error {
	l.mu.Lock()
	needed := l.edits
	l.mu.Unlock()
	l.saving.Lock()
	defer l.saving.Unlock()
	if l.saved >= needed {
		return nil
	}
	s, edits := l.state()
	err := l.store.Save(context.WithoutCancel(ctx), s)
	if err == nil {
		l.saved = edits
	}
	l.overtaken.Store(errors.Is(err, state.ErrChanged))
	return err
}
