package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/diff"
	"github.com/alchemy/alchemy/applier/internal/history"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/owners"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

var errChartNotStored = errors.New("no revision has the chart; an apply that writes records one, unless `history` is 0")

// addDeleteHooks gives each chart that is uninstalled the delete hooks that it had when it was last applied.
// If they cannot run, the run is refused.
func (p *pipeline) addDeleteHooks(ctx context.Context, planned *model.ChangeSet) (*model.ChangeSet, error) {
	if p.session.request.NoHooks || !slices.ContainsFunc(planned.RemovedResources, (*model.RemovedResource).MayHaveDeleteHooks) {
		return planned, nil
	}
	observed, err := p.observer.Answer(ctx, model.Questions{Others: true}, model.Observed{})
	if err != nil {
		return nil, err
	}
	changes := planned.Clone()
	for _, d := range list.Filter(changes.RemovedResources, (*model.RemovedResource).MayHaveDeleteHooks) {
		if !p.guard.Uninstalls(d.Removals, observed.Others) {
			continue
		}
		hooks, err := p.oneOffHooks(ctx, d.ID, model.OnDelete, observed)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, errChartNotStored) && !d.Record.Release.DeleteHooks:
			d.Warnings = append(d.Warnings, "an earlier release applied this chart and stored no copy of it, so any delete hooks that it has do not run")
		case err != nil:
			changes.Refusals = append(changes.Refusals, fmt.Sprintf("%s: its delete hooks cannot run: %v\n--no-hooks deletes the chart without them", d.ID, err))
		case len(hooks.Objects) > 0:
			d.Hooks, d.Notes, d.Warnings = hooks, slices.Concat(d.Notes, listHooks(hooks)), slices.Concat(d.Warnings, hooks.Warnings)
			for _, m := range d.Removals {
				m.First = false // if a pre-delete hook fails, nothing of the release may be gone
			}
		}
	}
	return changes, nil
}

// oneOffHooks plans the hooks of a delete or a test. observed has the other stacks' records.
func (p *pipeline) oneOffHooks(ctx context.Context, id string, event model.HookEvent, observed model.Observed) (*model.ResourceChange, error) {
	s := p.session
	source, deployed, err := p.planWithChart(ctx, id)
	if err != nil {
		return nil, err
	}
	hooks, live, err := s.newPipeline(source.Plan, deployed).resolver.OneOffHooks(ctx, source.Plan, source.Stored, id, event)
	if err != nil {
		return nil, err
	}
	if hooks, err = p.checkPolicies(ctx, hooks); err != nil {
		return nil, err
	}
	observed.Live = live
	for _, o := range hooks.Objects {
		p.observer.Neighbours.Include(o.ID)
	}
	return owners.CheckHooks(p.ownersInput(ctx), diff.OneOffHooks(diff.Input{Request: s.request, Recorded: s.recorded, Wanted: p.guard.Wanted, Observed: observed}, hooks))
}

// planWithChart finds the chart as it was last sent. If no revision has it, a destroy takes the same release from the stack's files.
func (p *pipeline) planWithChart(ctx context.Context, id string) (source *history.Restored, deployed bool, err error) {
	s := p.session
	record := s.recorded.Resources[id]
	if record.DataRef != nil {
		if source, err = p.lastSent.read(ctx); err != nil {
			return nil, false, err
		}
	}
	isRelease := func(spec schema.Resource) bool { return spec.ID == id && spec.Identity == record.Identity }
	switch {
	case source != nil && !source.Stored.Unknown[id]:
		return source, true, nil
	case s.files != nil && slices.ContainsFunc(s.files.Resources, isRelease):
		return &history.Restored{Plan: s.files, Stored: model.Stored{Clusters: map[string]state.Cluster{id: s.recorded.Clusters[record.Cluster]}}}, false, nil
	case source != nil && source.Locked(id) != nil:
		return nil, false, source.Locked(id)
	}
	return nil, false, errChartNotStored
}

func listHooks(r *model.ResourceChange) (notes []string) {
	for _, phase := range []model.HookPhase{model.BeforeMain, model.AfterMain} {
		if names := list.Map(r.HooksOf(phase), func(o *model.ObjectChange) string { return o.ID.String() }); len(names) > 0 {
			notes = append(notes, fmt.Sprintf("its %s hooks run: %s", r.Release.EventOf(phase), strings.Join(names, ", ")))
		}
	}
	return notes
}
