package applier

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/execute"
	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/lookups"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/state"
)

// rerender applies once more each chart that looks up something which the run changed only after the chart was applied.
// That happens when the change depends on the chart, or is a delete at the end of the run. It is part of the same revision.
func (p *pipeline) rerender(ctx context.Context, result *Result, done *execute.Result) error {
	first := p.session
	outdated := func(r *model.ResourceChange) bool {
		return r.IsSelected() && lookups.Outdated(first.recorded, done.State.Resources, r.ID)
	}
	if !slices.ContainsFunc(p.changes.Resources, outdated) {
		return nil
	}
	s := &session{options: first.options, request: first.request, out: first.out, gate: &journal.Gate{}}
	s.request.Force, s.request.Refresh, s.request.Rotate = false, false, nil
	if err := s.open(ctx); err != nil {
		return err
	}
	isSame := func(a, b *state.Resource) bool { return a.Fingerprint == b.Fingerprint && a.Reapply == b.Reapply }
	if !maps.EqualFunc(s.recorded.Resources, done.State.Resources, isSame) {
		return nil // another run has applied other files, and it saw the same need
	}
	again, err := s.plan(ctx, p.plan)
	if err == nil {
		err = again.changes.Refusal()
	}
	if err != nil {
		return err
	}
	env := again.environment()
	env.History, env.Digest = execute.NoRevision, done.State.AppliedDigest
	rest, err := execute.Run(ctx, env, again.changes)
	if rest == nil {
		if errors.Is(err, journal.ErrStale) {
			return nil
		}
		return err
	}
	for _, outcome := range resultOf(again.shown(), rest, &s.out.Masker).Resources {
		if n := slices.IndexFunc(result.Resources, func(o Outcome) bool { return o.ID == outcome.ID }); n < 0 {
			result.Resources = append(result.Resources, outcome)
		} else if outcome.Status != Done {
			result.Resources[n].Status, result.Resources[n].Reason = outcome.Status, outcome.Reason
		}
	}
	return err
}
