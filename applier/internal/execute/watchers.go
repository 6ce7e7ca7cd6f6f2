package execute

import (
	"sync"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/internal/rollout/watch"
)

// watchers has one Watcher for each cluster, so that all waits on it share their watches. The zero value is ready.
type watchers struct {
	mu        sync.Mutex
	byCluster map[*clusters.Cluster]*watch.Watcher
}

func (w *watchers) of(c *clusters.Cluster) (*watch.Watcher, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byCluster == nil {
		w.byCluster = map[*clusters.Cluster]*watch.Watcher{}
	}
	if w.byCluster[c] == nil {
		watcher, err := watch.New(c.Access.Config, c.Client)
		if err != nil {
			return nil, err
		}
		w.byCluster[c] = watcher
	}
	return w.byCluster[c], nil
}

func (w *watchers) close() {
	for _, watcher := range w.byCluster {
		watcher.Close()
	}
}
