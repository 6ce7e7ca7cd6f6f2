package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/internal/state"
)

// others is what the other stacks in the state's namespace recorded at one moment.
type others struct {
	claims map[object.Key][]otherClaim
	// forbidden means that the user may not look, and unreadable is why some state could not be read.
	forbidden  bool
	unreadable error
}

type otherClaim struct {
	stack, stage string
	cluster      state.Cluster
	leaving      bool
}

func (c otherClaim) String() string {
	if c.stage == "default" {
		return "stack " + c.stack
	}
	return fmt.Sprintf("stack %s (stage %s)", c.stack, c.stage)
}

func (o others) on(cluster state.Cluster, key object.Key) []otherClaim {
	return filter(o.claims[key], func(c otherClaim) bool { return c.cluster.Same(cluster) })
}

// complete refuses a delete while a state that might record the object cannot be read.
func (o others) complete(d *departure) error {
	if o.unreadable == nil || !d.deletes() {
		return nil
	}
	return fmt.Errorf("cannot tell whether another stack has %s: %w", d.Key, o.unreadable)
}

// neighbours remembers the last look at the other stacks.
type neighbours struct {
	mu      sync.Mutex
	started time.Time
	seen    others
}

// others returns the other stacks' records as of some moment after since. Concurrent callers share one look.
func (r *run) others(ctx context.Context, since time.Time) (others, error) {
	n := &r.neighbours
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.started.After(since) {
		return n.seen, nil
	}
	started := time.Now()
	states, err := r.store.Others(ctx)
	seen := others{claims: map[object.Key][]otherClaim{}, forbidden: apierrors.IsForbidden(err)}
	if seen.forbidden {
		r.warn("", "cannot check what other stacks record: you may not list Secrets in %s", r.stack.State.Namespace)
	} else if err != nil {
		return seen, err
	}
	for _, found := range states {
		if seen.unreadable = errors.Join(seen.unreadable, found.Err); found.Err != nil {
			continue
		}
		for _, resource := range found.State.Resources {
			for _, claim := range resource.Objects {
				seen.claims[claim.Key] = append(seen.claims[claim.Key],
					otherClaim{found.Stack, found.Stage, found.State.Clusters[claim.Cluster], claim.Phase == state.Leaving})
			}
		}
	}
	n.started, n.seen = started, seen
	return seen, nil
}

// awaitLeavers holds a saved adoption back while another stack's run may still delete the object.
// A run that died is no danger: its successor reads the states again, and finds the adoption.
func (r *run) awaitLeavers(ctx context.Context, i *item) error {
	saved := i.step.intended
	var leaver otherClaim
	var lease state.Observer
	err := kube.Poll(ctx, r.RetryTimeout, func() (bool, error) {
		seen, err := r.others(ctx, saved)
		saved = time.Now()
		claims := seen.on(r.sites.record(i.cluster), i.Key)
		n := slices.IndexFunc(claims, func(c otherClaim) bool { return c.leaving })
		if err != nil || n < 0 {
			return true, err
		}
		leaver = claims[n]
		r.progress(i.step.ID, "waiting for %s to let go of %s", leaver, i.Key)
		running, err := r.store.Running(ctx, state.Name(leaver.stack, leaver.stage), &lease)
		return !running, err
	})
	if errors.Is(err, kube.ErrTimeout) {
		return fmt.Errorf("%s is still deleting it; apply again when that has finished", leaver)
	}
	return err
}
