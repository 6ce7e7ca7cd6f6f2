package applier

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/history"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// RollbackOptions say where a rollback goes. Options.Only, Wait and the rest count as for an apply.
type RollbackOptions struct {
	// To is the revision. Zero means the newest deployed one before the latest that worked, or the target of a rollback that did not finish.
	To int
	// From, if set, refuses the rollback unless that revision is still the latest.
	From int
	// RerunJobs applies the revision's Jobs too.
	RerunJobs bool
}

// ErrNoRollbackTarget means that no revision was named, and none can be the default.
var ErrNoRollbackTarget = errors.New("there is no earlier deployed revision to go back to")

// Rollback makes the clusters match an earlier revision. It needs only the stack's name and the place of its state.
func (a *Applier) Rollback(ctx context.Context, stack schema.Stack, o RollbackOptions) (*Result, error) {
	return a.apply(ctx, &schema.Plan{Stack: stack}, func(s *session) (*pipeline, error) { return planRollback(ctx, s, o) })
}

// PlanRollback works out what Rollback would do, and changes nothing.
func (a *Applier) PlanRollback(ctx context.Context, stack schema.Stack, o RollbackOptions) (*Changes, error) {
	return a.preview(ctx, &schema.Plan{Stack: stack}, func(s *session) (*pipeline, error) { return planRollback(ctx, s, o) })
}

func planRollback(ctx context.Context, s *session, o RollbackOptions) (*pipeline, error) {
	if err := s.mustBeDeployed(ctx); err != nil {
		return nil, err
	}
	target, err := s.rollbackTarget(ctx, o)
	if err != nil {
		return nil, err
	}
	restored, err := history.Restore(ctx, s.revisions(), target, s.request.Stack)
	if err != nil {
		return nil, fmt.Errorf("%w\n`%s` lists the others", err, s.request.Suggest("history"))
	}
	if err := restored.CheckReadable(s.recorded, s.request.Only); err != nil {
		return nil, err
	}
	s.useStoredPlan(restored)
	s.request.Mode = rollbackMode(target.Number, o.RerunJobs)
	s.request.Refresh = s.request.Refresh || restored.Plan.Refresh
	return s.plan(ctx, restored.Plan)
}

func (s *session) rollbackTarget(ctx context.Context, o RollbackOptions) (*state.Revision, error) {
	index := s.recorded.History
	switch latest := index.Latest(); {
	case latest == nil:
		return nil, fmt.Errorf("%w: the stack has no revision, and the next apply that writes records one unless `history` is 0", ErrNoRollbackTarget)
	case o.From != 0 && o.From != latest.Number:
		return nil, fmt.Errorf("revision %d is no longer the latest: another run has made revision %d", o.From, latest.Number)
	case o.To != 0:
		return index.Find(o.To)
	}
	return s.defaultRollbackTarget(ctx)
}

// useStoredPlan has the session work from a plan that comes from the history.
func (s *session) useStoredPlan(restored *history.Restored) {
	for id, recorded := range restored.Stored.Clusters {
		if recorded != (state.Cluster{}) && s.recorded.WasHome(recorded) && !recorded.Same(s.home.Record) {
			restored.Stored.Clusters[id] = s.clusters.Record(s.home.Label) // the state has been copied since, or has a new address
		}
	}
	s.restored, s.request.Stored, s.request.Stack = restored, restored.Stored, restored.Plan.Stack
}

// shown is the changes as the user sees them, with what the history has to say about them.
func (p *pipeline) shown() *Changes {
	s, c := p.session, p.session.describe(p.changes)
	s.describeRemovals(c, p.changes)
	switch restored := s.request.RestoredRevision; {
	case restored != 0:
		c.RollbackTo = restored
		// A resource whose key is unavailable is as the revision has it, or the rollback would be refused.
		unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(s.request.Stored.Unknown)), func(id string) bool {
			return len(s.request.Only) == 0 && s.restored.Locked(id) != nil
		})
		if len(unknown) > 0 {
			c.Warnings = append(c.Warnings, fmt.Sprintf("revision %d does not have the applied form of these, so they are left alone: %s", restored, strings.Join(unknown, ", ")))
		}
	case s.request.Deploys && !c.Empty():
		defer func() { c.Refusals = append(c.Refusals, s.refusals(c)...) }()
		if number := history.RolledBackFrom(s.recorded, p.plan); number != 0 {
			c.Warnings = append(c.Warnings, fmt.Sprintf("this would bring back revision %d, which was rolled back", number))
		}
	}
	if s.request.Deploys && s.request.Preview && s.deployed && c.Empty() && !s.request.Refresh {
		c.Notes = append(c.Notes, "compared with the record of the last apply; --refresh also compares with the cluster")
	}
	return c
}
