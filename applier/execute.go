package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alchemy/alchemy/internal/state"
)

// carryOut has the changes approved, takes the lock, and makes them.
func (r *run) carryOut(ctx context.Context, changes *Changes) (*Result, error) {
	if len(changes.Refusals) > 0 {
		return nil, fmt.Errorf("refused, and nothing was changed:\n  %s", strings.Join(changes.Refusals, "\n  "))
	}
	if r.Expect != "" && r.Expect != changes.Digest {
		return nil, fmt.Errorf("the changes have the digest %s, not the expected %s, so nothing was changed; plan again, and review them", changes.Digest, r.Expect)
	}
	r.outcomes.expect(changes)
	if r.needsNoLock(changes) {
		for _, resource := range filter(changes.Resources, func(c ResourceChange) bool { return c.Action == None }) {
			for _, warning := range resource.Warnings {
				r.warn(resource.ID, "%s", warning)
			}
		}
		r.applySteps(ctx)
		r.recordFailedWaits(ctx)
		return r.result(ctx, changes, r.before)
	}
	if r.Approve != nil {
		if err := r.Approve(changes); err != nil {
			return nil, err
		}
	}
	var after *state.State
	err := r.locked(ctx, r.intendAll, func() error {
		r.execute(ctx)
		err := r.settle(ctx)
		after, _ = r.ledger.state()
		return err
	})
	if after == nil {
		return nil, err
	}
	result, failures := r.result(ctx, changes, after)
	return result, errors.Join(failures, err)
}

// needsNoLock reports whether the run would write nothing: there is no change, or each is sure to fail or be skipped.
func (r *run) needsNoLock(changes *Changes) bool {
	doomed := map[string]bool{}
	for _, s := range r.steps {
		doomed[s.ID] = (s.writes() && !s.proceeds()) || slices.ContainsFunc(s.DependsOn, func(id string) bool { return doomed[id] })
		if !doomed[s.ID] && s.action() != None {
			return false
		}
	}
	return changes.Empty() || slices.ContainsFunc(r.steps, func(s *step) bool { return doomed[s.ID] })
}

// locked runs work under the Lease, after the entries that prepare makes are saved.
// That first write also proves that the state is still the one that was read.
func (r *run) locked(ctx context.Context, prepare func(), work func() error) error {
	lease, err := r.store.Lock(ctx, r.LockTimeout, r.progressOf(""))
	if err != nil {
		return err
	}
	defer func() {
		if err := lease.Release(context.WithoutCancel(ctx)); err != nil {
			r.warn("", "%v", err)
		}
	}()
	r.ledger = newLedger(r.before, r.store, r.sites)
	r.lease.Store(lease)
	prepare()
	if err := r.ledger.save(ctx); errors.Is(err, state.ErrChanged) {
		return errStale
	} else if err != nil {
		return err
	}
	saved := time.Now()
	for _, d := range filter(r.departures(), r.declaredFirst) {
		d.announced = saved
	}
	for _, s := range filter(r.steps, (*step).proceeds) {
		s.intended = saved
	}
	return work()
}

// intendAll records, for one write, all that the run will make.
func (r *run) intendAll() {
	for _, s := range filter(r.steps, (*step).proceeds) {
		if s.refused != nil {
			s.items = nil // what could not be read or tried is recorded at its turn
		}
		r.ledger.intend(s, r.awaits(s), r.secretPaths)
	}
	r.ledger.leave(filter(r.departures(), r.declaredFirst))
}

// declaredFirst reports whether a claim is marked as leaving with the first write. An apply
// marks each only when its time has come, so that it goes on protecting its object until then.
func (r *run) declaredFirst(d *departure) bool { return r.purpose == destroying && r.mayDelete(d) }

func (r *run) execute(ctx context.Context) {
	building, stopBuilds := context.WithCancel(ctx)
	r.startBuilds(building)
	for id, leaving := range byResource(r.interceptors()) {
		if err := r.remove(ctx, leaving); err != nil {
			r.fail(id, err)
		}
	}
	r.applySteps(ctx)
	stopBuilds()
	if !r.outcomes.anyFailed() && ctx.Err() == nil && r.purpose != drifting {
		r.sweep(ctx)
	}
	r.awaitLingering(ctx)
	r.background.Wait()
}

// applySteps is the rule "graph order".
func (r *run) applySteps(ctx context.Context) {
	walk(r.edges(), func(id, blocker string) bool {
		s := r.byID[id]
		switch {
		case s.extent == unselected || (s.action() == None && !r.Wait):
			return blocker == ""
		case blocker != "":
			r.skip(id, "it follows "+blocker+", which did not finish")
		case ctx.Err() != nil:
			r.skip(id, "the run was interrupted")
		default:
			r.emit(EventStarted, id, "")
			err := r.applyStep(ctx, s)
			if r.finish(id, err); err == nil {
				return true
			}
		}
		if r.ledger != nil && s.writes() {
			r.ledger.withdraw(s)
		}
		return false
	})
}

// settle writes the state for the last time. After a finished destroy there is none.
func (r *run) settle(ctx context.Context) error {
	if r.purpose == destroying && !r.outcomes.anyFailed() && ctx.Err() == nil {
		r.removeStateNamespace(ctx)
	}
	r.ledger.stay()
	if after, _ := r.ledger.state(); r.purpose == destroying && len(after.Resources) == 0 {
		return r.store.Remove(context.WithoutCancel(ctx), after)
	}
	return r.ledger.save(ctx)
}
