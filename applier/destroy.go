package applier

import (
	"context"
	"errors"
	"slices"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Destroy deletes what the stack's state records, and then the state. It can always be run again.
func (a *Applier) Destroy(ctx context.Context, stack schema.Stack) (result *Result, err error) {
	err = a.within(ctx, stack, destroying, func(r *run) (err error) {
		if r.home == nil {
			result, err = r.destroyByTags(ctx)
			return err
		}
		r.Only, r.departed = nil, diff(r.before, nil, &r.wanted)
		if err := r.inspect(ctx, r.departed); err != nil {
			return err
		}
		if r.refusals, err = r.guard(ctx, nil, r.departed); err != nil {
			return err
		}
		if result, err = r.carryOut(ctx, r.changes()); err != nil || len(r.before.Resources) > 0 {
			return err
		}
		return r.removeRemains(ctx)
	})
	return result, err
}

// removeRemains clears the empty state, or the Lease, that a run which was cut short has left.
func (r *run) removeRemains(ctx context.Context) error {
	locked, err := r.store.HasLease(ctx)
	if err != nil || (!locked && !r.deployed) {
		return err
	}
	return r.locked(ctx, func() {}, func() error { return r.settle(ctx) })
}

// deletedLast reports whether the object is the Namespace that holds the state.
func (r *run) deletedLast(d *departure) bool { return r.purpose == destroying && r.holdsState(d.place) }

// removeStateNamespace deletes the state's own Namespace, once nothing else is recorded.
func (r *run) removeStateNamespace(ctx context.Context) {
	last := filter(r.departed, r.deletedLast)
	if slices.ContainsFunc(r.departed, func(d *departure) bool { return !d.handled && !r.deletedLast(d) }) {
		for _, d := range last {
			r.warn(d.resource, "%s stays, since the state in it still records other objects", d.Key)
		}
		return
	}
	if err := r.remove(ctx, last); err != nil {
		r.fail(last[0].resource, err)
	}
}

// destroyByTags is for a stack whose state went with its cluster: only the cloud can still hold anything.
func (r *run) destroyByTags(ctx context.Context) (*Result, error) {
	changes := &Changes{Stack: r.stack.Name, Stage: r.stack.Stage, Resources: []ResourceChange{}}
	result := &Result{Changes: changes, Resources: []Outcome{}}
	found, err := r.findByTags(ctx)
	if err != nil || len(found) == 0 {
		return result, err
	}
	const id = "cloud"
	change := ResourceChange{ID: id, Kind: "found by tags", Action: Delete, Objects: []ObjectChange{}}
	for _, resource := range slices.Backward(found) {
		change.Cloud = append(change.Cloud, CloudChange{Type: resource.Type, Name: resource.Name, Action: Delete})
	}
	changes.Resources = append(changes.Resources, change)
	changes.Digest = r.digest(changes)
	if r.Approve != nil {
		if err := r.Approve(changes); err != nil {
			return nil, err
		}
	}
	r.outcomes.expect(changes)
	r.emit(EventStarted, id, "")
	for _, resource := range slices.Backward(found) {
		if err = r.removeFrom(ctx, resource.cloud, id, resource.CloudResource); err != nil {
			break
		}
	}
	r.finish(id, err)
	return r.result(ctx, changes, &state.State{})
}

// isHomeGone reports whether a run that could not read its state may go on without it.
func (r *run) isHomeGone(err error) bool {
	return r.purpose == destroying && errors.Is(err, cluster.ErrGone)
}
