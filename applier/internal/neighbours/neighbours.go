// Package neighbours reads what the other stacks in the state's namespace record.
package neighbours

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/internal/state"
)

// Reader remembers its last look. It is safe for concurrent use.
type Reader struct {
	store    *state.Store
	clusters *clusters.Set
	out      *report.Reporter

	mu   sync.Mutex
	last *model.Others
	// states and labels are what last was made from.
	states []state.Found
	labels ownLabels

	watching sync.Mutex
	runs     map[string]*run
}

// ownLabels has this stack's labels for each cluster that another stack records.
type ownLabels map[state.Cluster][]string

// New returns a reader of the states beside store's.
func New(store *state.Store, set *clusters.Set, out *report.Reporter) *Reader {
	return &Reader{store: store, clusters: set, out: out, runs: map[string]*run{}}
}

// Since returns the other stacks' records as of some moment after since. Concurrent callers share one look.
func (r *Reader) Since(ctx context.Context, since time.Time) (*model.Others, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last != nil && r.last.ReadAt.After(since) {
		return r.last, nil
	}
	others := &model.Others{ReadAt: time.Now()}
	states, err := r.read(ctx)
	switch {
	case apierrors.IsForbidden(err):
		others.Forbidden = true
		r.out.Warn("", "cannot check what other stacks record: you may not list Secrets in %s", r.store.Namespace())
	case err != nil:
		return nil, err
	}
	var readable []state.Found
	labels := ownLabels{}
	for _, found := range states {
		if found.Err != nil {
			others.Unreadable = errors.Join(others.Unreadable, found.Err)
			continue
		}
		readable = append(readable, found)
		for _, record := range found.State.Clusters {
			labels[record] = r.clusters.LabelsOf(record)
		}
	}
	if r.last != nil && slices.Equal(readable, r.states) && maps.EqualFunc(labels, r.labels, slices.Equal) {
		others.Entries = r.last.Entries
	} else {
		others.Entries = index(readable, labels)
	}
	r.last, r.states, r.labels = others, readable, labels
	return others, nil
}

// read takes one request at first. Later, as before each prune, it fetches only what has changed.
func (r *Reader) read(ctx context.Context) ([]state.Found, error) {
	if r.last == nil {
		return r.store.Others(ctx)
	}
	return r.store.OthersAgain(ctx, r.states)
}

func index(states []state.Found, labels ownLabels) map[model.ObjectID][]model.OtherEntry {
	entries := map[model.ObjectID][]model.OtherEntry{}
	for _, found := range states {
		other := found.State
		for _, resource := range other.Resources {
			for _, entry := range resource.Objects {
				for _, label := range labels[other.Clusters[entry.Cluster]] {
					id := model.ObjectID{Cluster: label, Key: entry.Key}
					entries[id] = append(entries[id], model.OtherEntry{Stack: other.Stack, Stage: other.Stage, Entry: entry})
				}
			}
		}
	}
	return entries
}
