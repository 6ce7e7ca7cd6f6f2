// Package applier applies a plan to its clusters.
//
// Charts are rendered in worker processes, which limit their time and memory. A worker is the host
// binary, executed again with an environment variable that makes it serve renders and exit before main
// starts. The package initializers of a program that imports applier can therefore run in each worker too.
//
// Every command goes through one pipeline, in pipeline.go. Its stages are the
// packages under internal/, and pass each other the values of package model.
//
// Charts are rendered in worker processes, which can be killed at a limit on time or memory. A worker is the
// host program itself, started again with ALCHEMY_WORKER set. Package initialization takes it over, so its main
// never runs, but the init functions of other packages may.
package applier

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/execute"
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
	o.Wait = o.Wait || o.RollbackOnFailure
	if o.Secret == nil {
		o.Secret = func(_ context.Context, name string) (string, error) { return os.Getenv(name), nil }
	}
	if o.Events == nil {
		o.Events = func(Event) {}
	}
	if o.Suggest == nil {
		o.Suggest = func(words ...string) string { return "alchemy " + strings.Join(words, " ") }
	}
	return &Applier{options: o}
}

// Plan works out what Apply would do, and changes nothing. Refusals and resources
// that would fail are reported in the result, not as an error.
func (a *Applier) Plan(ctx context.Context, plan *schema.Plan) (*Changes, error) {
	return a.preview(ctx, plan, func(s *session) (*pipeline, error) { return s.plan(ctx, plan) })
}

// Apply makes the clusters match the plan. If some resources fail, it returns both a result and an error.
// With Options.RollbackOnFailure, that error is a *RollbackError.
func (a *Applier) Apply(ctx context.Context, plan *schema.Plan) (*Result, error) {
	result, err := a.apply(ctx, plan, func(s *session) (*pipeline, error) { return s.plan(ctx, plan) })
	if a.options.RollbackOnFailure && err != nil && result != nil && ctx.Err() == nil {
		result.Rollback, err = a.rollBackFailure(ctx, plan.Stack, result, err)
	}
	return result, err
}

// planner works out the changes of an apply or a rollback.
type planner func(*session) (*pipeline, error)

func (a *Applier) preview(ctx context.Context, plan *schema.Plan, makePlan planner) (changes *Changes, err error) {
	request := a.options.request(plan, applyMode)
	request.Preview, request.OptionalSecrets = true, !a.options.NeedSecrets
	err = a.inSession(ctx, request, func(s *session) error {
		p, err := makePlan(s)
		if err == nil {
			changes = p.shown()
		}
		return err
	})
	return changes, err
}

func (a *Applier) apply(ctx context.Context, plan *schema.Plan, makePlan planner) (result *Result, err error) {
	err = a.inSession(ctx, a.options.request(plan, applyMode), func(s *session) error {
		p, err := makePlan(s)
		if err != nil {
			return err
		}
		var done *execute.Result
		if result, done, err = p.carryOut(ctx); err != nil {
			return err
		}
		return p.rerender(ctx, result, done)
	})
	return result, err
}
