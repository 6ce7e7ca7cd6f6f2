// Package execute carries out a ChangeSet, and reports each step as an event.
package execute

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/guard"
	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/applier/internal/wanted"
	"github.com/alchemy/alchemy/internal/state"
)

// Env is what Run needs. Each part of the run is given only what it uses.
type Env struct {
	Request model.Request
	// Digest is that of the changes as they were shown.
	Digest   string
	Clusters *clusters.Set
	Wanted   *wanted.Index
	Values   *late.Values
	Guard    guard.Guard
	Journal  *journal.Journal
	// MayWrite stands before each write to a cloud. The clusters' clients ask it themselves.
	MayWrite func(context.Context) error
	// Replan plans a tentative resource again, when it is applied.
	Replan func(context.Context, *model.ResourceChange) (*model.ResourceChange, error)
	// History records the run as a revision, if it is one. RemoveRevisions is a finished destroy's.
	History         Recorder
	RemoveRevisions func(context.Context) error
	// Find looks for recorded objects.
	Find func(context.Context, []state.Entry) (map[model.ObjectID]model.Found, error)
	Out  *report.Reporter
}

// run is the order of the work. Each part of the work has a type of its own.
type run struct {
	env        Env
	changes    *model.ChangeSet
	steps      map[string]*step
	outcomes   *Outcomes
	writer     *writer
	remover    *remover
	background *background
	revision   int
}

// Run makes the changes under the stack's lock, which it takes only if there is something to write.
// The result is nil if the work never began. The error joins every failure.
func Run(ctx context.Context, env Env, changes *model.ChangeSet) (*Result, error) {
	r := newRun(env, changes)
	defer r.background.watchers.close()
	for _, resource := range changes.Resources {
		env.Journal.Applying(resource).Rerecord()
	}
	if changes.WritesNothing() {
		r.waitOnly(ctx)
		return r.result(ctx)
	}
	r.intend()
	env.History.Prepare(ctx)
	defer env.History.Wait()
	env.Out.Phase("taking the lock, and saving what is intended")
	unlock, err := env.Journal.Lock(ctx, env.Request.LockTimeout, env.Out, env.History.Begin)
	if err != nil {
		return nil, err
	}
	defer unlock()
	env.History.Store(ctx)
	r.execute(ctx)
	err = r.finish(ctx)
	result, failures := r.result(ctx)
	return result, errors.Join(failures, err)
}

func newRun(env Env, changes *model.ChangeSet) *run {
	r := &run{env: env, changes: changes, steps: map[string]*step{}, outcomes: NewOutcomes(env.Out), remover: newRemover(env, changes)}
	r.background = newBackground(env, changes)
	r.writer = &writer{
		Request: env.Request, Clusters: env.Clusters, Wanted: env.Wanted, Values: env.Values, Guard: env.Guard, Journal: env.Journal, Out: env.Out,
		remover: r.remover, progress: map[model.ObjectID]*progress{},
	}
	for _, resource := range changes.Resources {
		r.steps[resource.ID] = r.newStep(resource)
	}
	for _, t := range r.steps {
		t.early = earlyObjects(t.resource, r.steps)
	}
	return r
}

func (r *run) newStep(resource *model.ResourceChange) *step {
	env := r.env
	return &step{
		Request: env.Request, Clusters: env.Clusters, Wanted: env.Wanted, Values: env.Values, Journal: env.Journal, Replan: env.Replan, Find: env.Find, Out: env.Out, cloud: cloudOf(env),
		resource: resource, writer: r.writer, remover: r.remover, background: r.background,
	}
}

// waitOnly is a run that writes nothing. It may still wait, and report what is sure to fail.
func (r *run) waitOnly(ctx context.Context) {
	for _, resource := range list.Filter(r.changes.Resources, func(c *model.ResourceChange) bool { return c.Action() == model.None }) {
		warnOf(r.env.Out, resource.ID, resource.Warnings, resource.Removals)
	}
	for _, d := range list.Filter(r.changes.RemovedResources, func(d *model.RemovedResource) bool { return d.Action() == model.None }) {
		warnOf(r.env.Out, d.ID, nil, d.Removals)
	}
	r.applyResources(ctx)
	r.pruneAfterWait(ctx)
	// Without this one write, the next apply would not run a failed Job again, or would render a chart again.
	if r.env.Journal.Restored() || slices.ContainsFunc(r.changes.Resources, func(c *model.ResourceChange) bool { return r.steps[c.ID].waitFailed || c.Rerecord }) {
		unlock, err := r.env.Journal.Lock(ctx, r.env.Request.LockTimeout, r.env.Out)
		if err != nil {
			r.env.Out.Warn("", "the state was not updated: %v", err)
			return
		}
		unlock()
	}
}

func warnOf(out *report.Reporter, resource string, warnings []string, removals []*model.Removal) {
	for _, warning := range warnings {
		out.Warn(resource, "%s", warning)
	}
	for _, m := range removals {
		if m.Skipped {
			out.Warn(resource, "%s", m.Warning)
		} else if m.IsDeferred() {
			out.Emit(report.Object, resource, m.ID.String()+" "+m.Kept.String())
		}
	}
}

// intend records, for the first write, all that the run will create. An apply marks an entry as leaving
// only when its time has come, so that it goes on protecting its object until then.
func (r *run) intend() {
	for _, resource := range list.Filter(r.changes.Resources, (*model.ResourceChange).Proceeds) {
		r.env.Journal.Applying(resource).Intend()
	}
	r.env.Journal.Retain(r.remover.planned)
	r.env.Journal.MarkLabelsLost(r.remover.planned)
	if r.env.Request.DeleteState {
		r.remover.markLeaving(r.remover.planned)
	}
}

func (r *run) execute(ctx context.Context) {
	saved := time.Now()
	for _, t := range r.steps {
		t.intended = saved
	}
	building, stopBuilds := context.WithCancel(ctx)
	r.background.startBuilds(building)
	first := list.Filter(r.remover.planned, func(m *model.Removal) bool { return m.First })
	for id, removals := range list.GroupBy(first, resourceOf) {
		if err := r.remover.remove(ctx, removals); err != nil {
			r.outcomes.Finish(id, err)
		}
	}
	r.env.Out.Phase("applying")
	r.applyResources(ctx)
	stopBuilds()
	if !r.outcomes.anyFailed() {
		r.env.Out.Phase("deleting what left the stack")
		r.finalPrune().run(ctx)
	}
	r.remover.awaitLingering(r.outcomes)
	r.background.wait()
}

// applyResources gives each resource its turn as soon as those that it follows are done.
func (r *run) applyResources(ctx context.Context) {
	followed := followedByChanges(r.changes)
	parallel.Walk(r.changes.Edges(), func(id, blocker string) bool {
		t := r.steps[id]
		switch {
		case t.resource.Scope == model.Unselected || (t.resource.Action() == model.None && !r.env.Request.Wait):
			if blocker != "" || !t.resource.Awaited || !followed[id] {
				return blocker == ""
			}
			err := t.checkNotUndone(ctx)
			if err != nil {
				r.outcomes.Finish(id, err)
			}
			return err == nil
		case blocker != "":
			r.outcomes.skip(id, "it follows "+blocker+", which did not finish")
		case ctx.Err() != nil:
			r.outcomes.skip(id, interrupted)
		default:
			r.env.Out.Emit(report.Started, id, "")
			err := t.take(ctx)
			r.outcomes.Finish(id, err)
			if err == nil {
				return true
			}
		}
		t.withdraw()
		return false
	})
}

// asCarriedOut is the ChangeSet with each resource as it was planned last.
func (r *run) asCarriedOut() *model.ChangeSet {
	resources := list.Map(r.changes.Resources, func(c *model.ResourceChange) *model.ResourceChange { return r.steps[c.ID].resource })
	return &model.ChangeSet{Resources: resources, RemovedResources: r.changes.RemovedResources}
}

// finish writes the state for the last time. After a finished destroy there is none.
func (r *run) finish(ctx context.Context) error {
	r.env.Out.Phase("saving the state")
	if r.env.Request.Deploys && !r.outcomes.anyFailed() && ctx.Err() == nil {
		r.env.Journal.Succeeded(r.env.Digest)
	}
	if !r.env.Request.DeleteState {
		r.env.Journal.ClearLeaving()
		r.revision = r.env.History.End(ctx, r.status(ctx))
		err := r.env.Journal.Save(ctx)
		if err == nil {
			r.env.History.Tidy(ctx)
		}
		return err
	}
	if !r.outcomes.anyFailed() && ctx.Err() == nil {
		r.remover.removeStateNamespace(ctx, r.outcomes)
	}
	r.env.Journal.ClearLeaving()
	return r.env.Journal.SaveOrRemove(ctx, r.env.RemoveRevisions)
}

func (r *run) status(ctx context.Context) state.Status {
	switch {
	case ctx.Err() != nil && (!r.outcomes.allDone() || slices.ContainsFunc(r.remover.planned, r.remover.isOpen)):
		return state.Interrupted
	case r.outcomes.anyFailed():
		return state.Failed
	}
	return state.Deployed
}

func (r *run) result(ctx context.Context) (*Result, error) {
	const held = "deletes come last, and only when all else has succeeded"
	result := &Result{Revision: r.revision, Changes: r.asCarriedOut(), State: r.env.Journal.State(), Applied: map[*model.DesiredObject]bool{}}
	for _, c := range r.changes.Resources {
		if c.Action() != model.None || c.Actionable() {
			r.outcomes.skipIfOpen(c.ID, held)
		}
		for _, o := range c.Objects {
			result.Applied[o.DesiredObject] = r.steps[c.ID].writer.applied(o.ID) != nil
		}
	}
	for _, d := range list.Filter(r.changes.RemovedResources, func(d *model.RemovedResource) bool { return d.Action() != model.None }) {
		r.outcomes.skipIfOpen(d.ID, held)
	}
	var err error
	result.Outcomes, err = r.outcomes.Close(ctx)
	return result, err
}
