package neighbours

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state"
)

// AwaitRelease delays an adoption, which was saved at the given time, while another stack's run may still delete the object.
// It reports whether that run has stopped renewing its lock: it may then be dead, or only paused with a delete on its way.
func (r *Reader) AwaitRelease(ctx context.Context, o *model.DesiredObject, saved time.Time, limit time.Duration) (stalled bool, err error) {
	var leaver model.OtherEntry
	err = kube.Poll(ctx, limit, func() (bool, error) {
		others, err := r.Since(ctx, saved)
		saved = time.Now()
		leaving := list.Filter(others.On(o.ID), func(c model.OtherEntry) bool { return c.Phase == state.Leaving })
		if err != nil || len(leaving) == 0 {
			return true, err
		}
		for _, leaver = range leaving {
			running, err := r.isRunning(ctx, leaver.OtherStack)
			if running || err != nil {
				r.out.Progress(o.Resource, "waiting for %s to give up %s", leaver, o.ID.Key)
				return false, err
			}
		}
		stalled = true
		return true, nil
	})
	if errors.Is(err, kube.ErrTimeout) {
		err = fmt.Errorf("%s is still deleting it; apply again when that has finished", leaver)
	}
	return stalled, err
}

// run is what has been seen of another stack's lock.
type run struct {
	lease   state.LeaseWatch
	checked time.Time
	running bool
}

// isRunning shares one watch of the lock among all objects, so that its expiry is waited for once.
func (r *Reader) isRunning(ctx context.Context, stack model.OtherStack) (bool, error) {
	asked := time.Now()
	r.watching.Lock()
	defer r.watching.Unlock()
	if r.runs[stack] == nil {
		r.runs[stack] = &run{}
	}
	other := r.runs[stack]
	if other.checked.After(asked) {
		return other.running, nil
	}
	started := time.Now()
	running, err := r.storeOf(stack).Running(ctx, stack.StateNamespace, state.Name(stack.Stack, stack.Stage), &other.lease)
	if apierrors.IsForbidden(err) {
		err = nil // a run that cannot be watched counts as stalled, so its delete is fenced off
	}
	if err == nil {
		other.checked, other.running = started, running
	}
	return running, err
}

// storeOf is a store in the cluster that holds another stack's state.
func (r *Reader) storeOf(stack model.OtherStack) *state.Store {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sources[cmp.Or(stack.StateCluster, r.home.Label)].store
}
