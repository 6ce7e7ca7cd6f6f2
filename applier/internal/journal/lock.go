package journal

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/internal/state"
)

// Gate stands before every write of a run but the lock's own. The zero value is shut.
type Gate struct {
	lease atomic.Pointer[state.Lease]
	// overtaken is set once another run has written the state.
	overtaken atomic.Bool
}

// MayWrite returns nil while the run holds the lock.
func (g *Gate) MayWrite(ctx context.Context) error {
	lease := g.lease.Load()
	if lease == nil {
		return errors.New("a write was attempted without the lock")
	}
	if g.overtaken.Load() {
		return state.ErrChanged
	}
	return lease.Held(ctx)
}

// ErrStale asks for a run to be planned again, from the state as it is now.
var ErrStale = errors.New("the state changed before the lock was taken")

// Lock takes the stack's lock, makes lastEdits, and saves all edits so far.
// That first write also proves that the state is still the one that was read.
func (j *Journal) Lock(ctx context.Context, timeout time.Duration, out *report.Reporter, lastEdits ...func()) (unlock func(), err error) {
	lease, err := j.store.Lock(ctx, timeout, out.ProgressOf(""))
	if err != nil {
		return nil, err
	}
	unlock = func() {
		if err := lease.Release(context.WithoutCancel(ctx)); err != nil {
			out.Warn("", "%v", err)
		}
	}
	j.gate.lease.Store(lease)
	for _, edit := range lastEdits {
		edit()
	}
	if err = j.Save(ctx); err == nil {
		return unlock, nil
	}
	unlock()
	if errors.Is(err, state.ErrChanged) {
		return nil, ErrStale
	}
	return nil, err
}
