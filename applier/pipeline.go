package applier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/advise"
	"github.com/alchemy/alchemy/applier/internal/cascade"
	"github.com/alchemy/alchemy/applier/internal/check"
	"github.com/alchemy/alchemy/applier/internal/diff"
	"github.com/alchemy/alchemy/applier/internal/execute"
	"github.com/alchemy/alchemy/applier/internal/guard"
	"github.com/alchemy/alchemy/applier/internal/history"
	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/neighbours"
	"github.com/alchemy/alchemy/applier/internal/observe"
	"github.com/alchemy/alchemy/applier/internal/resolve"
	"github.com/alchemy/alchemy/applier/internal/wanted"
	"github.com/alchemy/alchemy/internal/secret/secrets"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// pipeline is the stages of one run, and the changes that they have worked out.
type pipeline struct {
	session  *session
	resolver *resolve.Resolver
	observer observe.Observer
	guard    guard.Guard
	plan     *schema.Plan
	desired  *model.Desired
	changes  *model.ChangeSet
	// revision is set once an apply or a rollback is carried out.
	revision *history.Recorder
	lastSent *lastSent
}

// plan works out the changes: resolve, check, diff, owners, guard, advise. A destroy's plan is empty.
func (s *session) plan(ctx context.Context, plan *schema.Plan) (*pipeline, error) {
	if len(plan.Policies) > 0 && plan.CheckPolicies == nil {
		return nil, errors.New("the plan has policies, but no CheckPolicies to evaluate them: package compiler provides one")
	}
	p := s.newPipeline(plan, s.request.AsApplied || s.request.RestoredRevision != 0)
	s.out.Phase("making and reading the objects")
	desired, live, err := p.resolver.Resolve(ctx, plan)
	if err == nil && s.request.Deploys {
		desired.Resources, err = check.Policies(ctx, plan.CheckPolicies, desired.Resources)
	}
	if err != nil {
		return nil, err
	}
	p.desired, p.guard.Wanted = desired, wanted.New(s.recorded, desired, live)
	defer advise.LookAhead(ctx, s.clusters, desired, live)()
	s.out.Phase("comparing")
	changes, err := p.diff(ctx, desired, live, nil)
	if err != nil {
		return nil, err
	}
	if s.request.AsApplied {
		p.changes = changes // drift picks what to repair, and only that is guarded
		return p, nil
	}
	s.out.Phase("checking what can hurt")
	if changes, err = p.checkOwners(ctx, changes); err != nil {
		return nil, err
	}
	if changes, err = p.guard.Check(ctx, changes); err != nil {
		return nil, err
	}
	if changes, err = p.addDeleteHooks(ctx, changes); err != nil {
		return nil, err
	}
	if s.request.Deploys {
		changes = advise.Add(ctx, s.clusters, changes)
	}
	p.changes = changes
	return p, nil
}

// replan is plan for one resource, when it is applied.
func (p *pipeline) replan(ctx context.Context, planned *model.ResourceChange, current func() *state.State) (*model.ResourceChange, error) {
	resource, live, err := p.resolver.Again(ctx, planned, current)
	if err == nil {
		resource, err = p.checkPolicies(ctx, resource)
	}
	if err == nil {
		err = p.guard.Wanted.Replace(resource, live)
	}
	if err != nil {
		return nil, err
	}
	desired := &model.Desired{Resources: []*model.DesiredResource{resource}}
	changes, err := p.diff(ctx, desired, live, &diff.Replan{Planned: planned, Run: p.changes})
	if err == nil {
		changes, err = p.checkOwners(ctx, changes)
	}
	if err == nil {
		changes, err = p.guard.CheckObjects(ctx, changes, p.changes)
	}
	if err != nil {
		return nil, planned.Wrap(err)
	}
	return changes.Resources[0], cmp.Or(changes.Resources[0].Refused, changes.Refusal(), p.session.refuseLate(ctx, changes))
}

// checkPolicies fails if one resource violates a rule.
func (p *pipeline) checkPolicies(ctx context.Context, r *model.DesiredResource) (*model.DesiredResource, error) {
	checked, err := check.Policies(ctx, p.plan.CheckPolicies, []*model.DesiredResource{r})
	if err != nil {
		return nil, err
	}
	return checked[0], checked[0].Refused
}

// diff has the observer answer the diff's questions until it has none.
func (p *pipeline) diff(ctx context.Context, desired *model.Desired, live model.Live, replan *diff.Replan) (*model.ChangeSet, error) {
	in := diff.Input{
		Request: p.session.request, Recorded: p.session.recorded, Desired: desired,
		Wanted: p.guard.Wanted, Observed: model.Observed{Live: p.session.reclaimFields(ctx, desired, live)}, Replan: replan,
	}
	for _, r := range desired.Resources {
		for _, o := range r.Objects {
			p.observer.Neighbours.Include(o.ID)
		}
	}
	for {
		changes, questions, err := diff.Compute(in)
		if err != nil || questions.None() {
			return changes, err
		}
		if in.Observed, err = p.observer.Answer(ctx, questions, in.Observed); err != nil {
			return nil, err
		}
	}
}

// carryOut has the changes approved, and makes them. It returns what was done, for the user and in the stages' own terms.
func (p *pipeline) carryOut(ctx context.Context) (*Result, *execute.Result, error) {
	s := p.session
	shown := p.shown()
	if err := s.approve(shown, !p.changes.WritesNothing()); err != nil {
		return nil, nil, err
	}
	env := p.environment(s.newJournal())
	env.History, env.Digest = p.recorder(env.Journal), cmp.Or(s.options.JobDigest, shown.Digest)+forcedFlags(s.request)
	done, err := execute.Run(ctx, env, p.changes)
	if done == nil {
		return nil, nil, err
	}
	return resultOf(shown, done, &s.out.Masker), done, err
}

func (p *pipeline) environment(j *journal.Journal) execute.Env {
	s := p.session
	replan := func(ctx context.Context, planned *model.ResourceChange) (*model.ResourceChange, error) {
		return p.replan(ctx, planned, j.State)
	}
	return execute.Env{
		Request: s.request, Clusters: s.clusters, Wanted: p.guard.Wanted, Values: p.resolver.Values, Guard: p.guard,
		Journal: j, RemoveRevisions: s.removeRevisions,
		MayWrite: s.gate.MayWrite, Replan: replan, Find: p.observer.Find, Out: s.out,
	}
}

// newPipeline takes a plan that was just compiled, or that was deployed and comes from a revision.
func (s *session) newPipeline(plan *schema.Plan, deployed bool) *pipeline {
	source := secrets.NewSource(plan, secrets.Options{Environment: s.options.Secret, EnvironmentWins: s.request.RestoredRevision != 0, Deployed: deployed})
	others := neighbours.New(s.store, s.clusters, s.home, s.out)
	observer := observe.Observer{Recorded: s.recorded, Clusters: s.clusters, Neighbours: others, Out: s.out}
	lastSent := &lastSent{session: s}
	return &pipeline{
		session: s, plan: plan, observer: observer, lastSent: lastSent,
		resolver: &resolve.Resolver{
			Request: s.request, Recorded: s.recorded, Clusters: s.clusters, Values: late.New(s.recorded, plan, &s.out.Masker),
			Secrets: source, ReadLive: observer.ReadLive, Out: s.out,
			Others: others.About, LastSent: lastSent.plan,
		},
		guard: guard.Guard{Rules: keep.Rules{Request: s.request, Recorded: s.recorded}, Clusters: s.clusters, Neighbours: others, Cascade: &cascade.Reader{}, Out: s.out},
	}
}

// approve stops a run that is refused, that is not the expected one, or that the user turns down.
func (s *session) approve(shown *Changes, writes bool) error {
	switch expected := s.options.Expect; {
	case len(shown.Refusals) > 0:
		return fmt.Errorf("refused, and nothing was changed:\n  %s", strings.Join(shown.Refusals, "\n  "))
	case !shown.Meets(expected):
		return fmt.Errorf("the changes have the digest %s, not the expected %s, so nothing was changed; plan again, and review them", shown.Digest, expected)
	case writes && s.options.Approve != nil:
		return s.options.Approve(shown)
	}
	return nil
}
