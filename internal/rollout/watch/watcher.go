// Package watch reports whether objects are ready, and why not. It waits for them, or takes a snapshot.
package watch

import (
	"context"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/rollout"
)

// Watcher checks the objects of one cluster. All of its waits share one watch for each kind and namespace.
type Watcher struct {
	cache *rollout.Cache

	mu sync.Mutex
	// tails has the last log lines of containers that have exited, by run.
	tails map[string][]string

	crdsMu sync.Mutex
	// crds is by name and version.
	crds map[string]declaredStatus
}

// New takes a config and a client for the same cluster, and sends no request. Close the watcher when done.
func New(config *rest.Config, client *kube.Client) (*Watcher, error) {
	cache, err := rollout.NewCache(config, client)
	if err != nil {
		return nil, err
	}
	cache.KeepDeleted = true
	return &Watcher{cache: cache, tails: map[string][]string{}, crds: map[string]declaredStatus{}}, nil
}

// Close ends the watches.
func (w *Watcher) Close() { w.cache.Close() }

// watched is a target, and what is known of it so far.
type watched struct {
	*rollout.Tracker
	// siblings are all the targets of the same call.
	siblings []rollout.Target
	// status has no State before the first check.
	status Status
	// err is why the last check failed.
	err error
	// sentGeneration is the last generation that was found to have the template that was sent.
	sentGeneration int64
	// pausedByOthers is the last generation that was found not to be paused by the stack.
	pausedByOthers int64
	// class is a PVC's StorageClass.
	class *rollout.Tracker
	// config is what was found for the revision configRevision, which is read only once.
	config         rollout.StaleConfig
	configRevision int64
}

func (w *Watcher) track(targets []rollout.Target, wanted func(rollout.Target) bool) []*watched {
	var all []*watched
	for _, t := range targets {
		if wanted(t) {
			all = append(all, &watched{Tracker: w.cache.Track(t), siblings: targets})
		}
	}
	return all
}

// follow checks each object after every change, until accept has accepted them all or has failed.
// If ctx ends first, it returns those that were not accepted, and no error.
func (w *Watcher) follow(ctx context.Context, pending []*watched, o Options, accept func(*watched) (bool, error)) (_ []*watched, failure error) {
	_ = w.cache.Poll(ctx, func() (bool, error) { // its only error is ctx's
		var remaining []*watched
		for _, s := range pending {
			w.refresh(ctx, s, o)
			var accepted bool
			if accepted, failure = accept(s); failure != nil {
				pending = nil
				return true, nil
			}
			if !accepted {
				remaining = append(remaining, s)
			}
		}
		pending = remaining
		return len(pending) == 0, nil
	})
	return pending, failure
}

// refresh brings an object's status up to date. A check that is interrupted changes nothing.
func (w *Watcher) refresh(ctx context.Context, s *watched, o Options) {
	found, known, err := s.Fetch(ctx)
	if ctx.Err() != nil || !known && err == nil {
		return
	}
	if s.err = err; err != nil {
		return
	}
	check := &statusCheck{watcher: w, object: s, options: o, now: w.cache.Now()}
	status := check.run(ctx, found)
	if ctx.Err() == nil {
		s.status, s.err = status, check.readErr
	}
}
