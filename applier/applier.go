// Package applier carries a plan out against its clusters.
//
// A run has three steps. Resolve does the reading: it connects, fills late
// values, renders charts and reads live objects. Diff works out from that and
// the state what is made and what leaves, and the server tries the result.
// Execute makes the changes, recording each intent before it acts on it.
package applier

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Applier plans, applies, checks and destroys stacks. Cancelling a call's
// context lets the requests in flight finish, saves the state and unlocks.
type Applier struct{ options Options }

// New returns an Applier. It connects to nothing yet.
func New(o Options) *Applier {
	o.Parallel = cmp.Or(max(o.Parallel, 0), DefaultParallel)
	o.RetryTimeout = cmp.Or(o.RetryTimeout, DefaultRetryTimeout)
	o.AddressTimeout = cmp.Or(o.AddressTimeout, DefaultAddressTimeout)
	o.LockTimeout = cmp.Or(o.LockTimeout, DefaultLockTimeout)
	o.WaitTimeout = cmp.Or(o.WaitTimeout, DefaultWaitTimeout)
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	if o.Suggest == nil {
		o.Suggest = func(words ...string) string { return "alchemy " + strings.Join(words, " ") }
	}
	return &Applier{options: o}
}

// Plan works out what Apply would do, and changes nothing. What would stop the
// run or fail a resource is in the result, and is no error.
func (a *Applier) Plan(ctx context.Context, plan *schema.Plan) (changes *Changes, err error) {
	err = a.within(ctx, plan.Stack, planning, func(r *run) (err error) {
		changes, err = r.workOut(ctx, plan)
		return err
	})
	return changes, err
}

// Apply makes the clusters match the plan. If some resources fail, it returns both a result and an error.
func (a *Applier) Apply(ctx context.Context, plan *schema.Plan) (result *Result, err error) {
	err = a.within(ctx, plan.Stack, applying, func(r *run) error {
		changes, err := r.workOut(ctx, plan)
		if err == nil {
			result, err = r.carryOut(ctx, changes)
		}
		return err
	})
	return result, err
}

// errStale asks for a run to be worked out again, from the state as it is now.
var errStale = errors.New("the state changed before the lock was taken")

// within opens a run for work, and another for as long as the state changes under it.
func (a *Applier) within(ctx context.Context, stack schema.Stack, purpose purpose, work func(*run) error) error {
	out := newReporter(a.options.Events)
	for {
		r, err := open(ctx, a.options, out, stack, purpose)
		if err == nil {
			err = work(r)
			r.close()
		}
		if !errors.Is(err, errStale) {
			return out.masker.Error(err)
		}
		out.progress("", "%v: working the changes out again", state.ErrChanged)
	}
}
