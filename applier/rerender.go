package applier

import (
	"context"
	"errors"
	"maps"

	"github.com/alchemy/alchemy/applier/internal/execute"
	"github.com/alchemy/alchemy/applier/internal/history"
	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/lookups"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/state"
)

// outdatedCharts names the charts that look up something which the run changed only after they were applied.
// That happens when the change depends on the chart, or is a delete at the end of the run.
func (p *pipeline) outdatedCharts(after *state.State) (ids []string) {
	for _, r := range p.changes.Resources {
		if r.IsSelected() && lookups.Outdated(p.session.recorded, after.Resources, r.ID) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// rerender applies the outdated charts once more, in a second pass. It is part of the same revision.
func (p *pipeline) rerender(ctx context.Context, result *Result, done *execute.Result) error {
	outdated := p.outdatedCharts(done.State)
	if len(outdated) == 0 {
		return nil
	}
	s := new(*p.session)
	s.request.Force, s.request.Refresh, s.request.Rotate = false, false, nil
	if err := s.open(ctx); err != nil {
		return err
	}
	isSame := func(a, b *state.Resource) bool { return a.Fingerprint == b.Fingerprint && a.Reapply == b.Reapply }
	if s.recorded.History.Last != done.State.History.Last || !maps.EqualFunc(s.recorded.Resources, done.State.Resources, isSame) {
		return nil // another run has applied its files, and it saw the same need
	}
	j := s.newJournal()
	revision := p.revision.SecondPass(j)
	rest, err := s.secondPass(ctx, p, j, revision)
	switch {
	case errors.Is(err, journal.ErrStale):
		return nil
	case rest == nil:
		rest = &Result{Outputs: result.Outputs}
		for _, id := range outdated {
			rest.Resources = append(rest.Resources, Outcome{ID: id, Action: model.Update, Status: Failed, Reason: s.out.Masker.Text(err.Error())})
		}
	}
	result.add(rest)
	return errors.Join(err, s.closeRevision(ctx, j, revision, err))
}

// secondPass plans the run again and carries that out. It is refused for the same reasons as the first, but needs no second approval.
// The result is nil if the work never began.
func (s *session) secondPass(ctx context.Context, first *pipeline, j *journal.Journal, revision history.SecondPass) (*Result, error) {
	p, err := s.plan(ctx, first.plan)
	if err != nil {
		return nil, err
	}
	shown := p.shown()
	if err := (&model.ChangeSet{Refusals: shown.Refusals}).Refusal(); err != nil {
		return nil, err
	}
	env := p.environment(j)
	env.History, env.Digest = revision, s.recorded.AppliedDigest
	done, err := execute.Run(ctx, env, p.changes)
	if done == nil {
		return nil, err
	}
	return resultOf(shown, done, &s.out.Masker), err
}

// closeRevision gives the revision its status after a second pass that wrote no object. failure is how that ended.
func (s *session) closeRevision(ctx context.Context, j *journal.Journal, revision history.SecondPass, failure error) error {
	if !revision.IsOpen() || ctx.Err() != nil {
		return nil
	}
	status := state.Deployed
	if failure != nil {
		status = state.Failed
	}
	unlock, err := j.Lock(ctx, s.request.LockTimeout, s.out)
	if errors.Is(err, journal.ErrStale) {
		return nil // the history is another run's by now
	} else if err != nil {
		return err
	}
	defer unlock()
	revision.End(ctx, status)
	if err = j.Save(ctx); err == nil {
		revision.Tidy(ctx)
	}
	return err
}
