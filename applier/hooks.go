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
)

// addDeleteHooks gives each chart that is uninstalled the delete hooks that it had when it was last applied.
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
		case err != nil:
			d.Warnings = []string{fmt.Sprintf("any delete hooks of its chart are skipped: %v", err)}
		case len(hooks.Objects) > 0 && hooks.AsksToAwaitHooks():
			d.Hooks, d.Notes, d.Warnings = hooks, listHooks(hooks), hooks.Warnings
			for _, m := range d.Removals {
				m.First = false // a hook that fails must find its release whole
			}
		}
	}
	return changes, nil
}

// oneOffHooks plans the hooks of a delete or a test from the stored revision. observed has the other stacks' records.
func (p *pipeline) oneOffHooks(ctx context.Context, id string, event model.HookEvent, observed model.Observed) (*model.ResourceChange, error) {
	s := p.session
	if p.lastSent == nil {
		var err error
		if p.lastSent, err = history.LastSent(ctx, s.revisions(), s.recorded, s.request.Stack); err != nil {
			return nil, err
		}
	}
	if p.lastSent == nil || p.lastSent.Stored.Unknown[id] {
		return nil, errors.New("no revision has the chart; an apply that writes records one, unless `history` is 0")
	}
	hooks, live, err := s.newPipeline(p.lastSent.Plan, true).resolver.OneOffHooks(ctx, p.lastSent.Plan, p.lastSent.Stored, id, event)
	if err != nil {
		return nil, err
	}
	if hooks, err = p.checkPolicies(ctx, hooks); err != nil {
		return nil, err
	}
	observed.Live = live
	return diff.OneOffHooks(diff.Input{Request: s.request, Recorded: s.recorded, Wanted: p.guard.Wanted, Observed: observed}, hooks), nil
}

func listHooks(r *model.ResourceChange) (notes []string) {
	for _, phase := range []model.HookPhase{model.BeforeMain, model.AfterMain} {
		if names := list.Map(r.HooksOf(phase), func(o *model.ObjectChange) string { return o.ID.String() }); len(names) > 0 {
			notes = append(notes, fmt.Sprintf("its %s hooks run: %s", r.Release.EventOf(phase), strings.Join(names, ", ")))
		}
	}
	return notes
}
