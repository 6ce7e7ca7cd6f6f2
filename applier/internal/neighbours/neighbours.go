// Package neighbours reads what the other stacks in the state's namespace record.
package neighbours

import (
	"context"
	"errors"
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

	watching sync.Mutex
	runs     map[string]*run
}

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
	others := &model.Others{Claims: map[model.ObjectID][]model.OtherClaim{}, ReadAt: time.Now()}
	states, err := r.store.Others(ctx)
	switch {
	case apierrors.IsForbidden(err):
		others.Forbidden = true
		r.out.Warn("", "cannot check what other stacks record: you may not list Secrets in %s", r.store.Namespace())
	case err != nil:
		return nil, err
	}
	for _, found := range states {
		if found.Err != nil {
			others.Unreadable = errors.Join(others.Unreadable, found.Err)
			continue
		}
		r.index(found.State, others.Claims)
	}
	r.last = others
	return others, nil
}

func (r *Reader) index(other *state.State, claims map[model.ObjectID][]model.OtherClaim) {
	ownLabels := map[string][]string{}
	for label, record := range other.Clusters {
		ownLabels[label] = r.clusters.LabelsOf(record)
	}
	for _, resource := range other.Resources {
		for _, claim := range resource.Objects {
			for _, label := range ownLabels[claim.Cluster] {
				id := model.ObjectID{Cluster: label, Key: claim.Key}
				claims[id] = append(claims[id], model.OtherClaim{Stack: other.Stack, Stage: other.Stage, Claim: claim})
			}
		}
	}
}
