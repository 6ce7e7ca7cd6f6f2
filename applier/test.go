package applier

import (
	"context"
	"fmt"

	"github.com/alchemy/alchemy/applier/internal/execute"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/wanted"
	"github.com/alchemy/alchemy/internal/rollout/logs"
	"github.com/alchemy/alchemy/schema"
)

// TestResult is one of a chart's test hooks that has run.
type TestResult struct {
	Resource string `json:"resource"`
	ObjectRef
	Passed bool `json:"passed"`
	// Reason says why it did not pass.
	Reason string   `json:"reason,omitempty"`
	Log    []string `json:"log,omitempty"`
}

// Test runs the test hooks of the stack's charts, as they were last applied, or of the one with that id.
// A chart's tests stop at its first failure, which is in the results and is no error.
// Of the plan, it uses only the Stack, and the policies, which the hooks must meet.
func (a *Applier) Test(ctx context.Context, files *schema.Plan, id string) (results []TestResult, err error) {
	plan := &schema.Plan{Stack: files.Stack, CheckPolicies: files.CheckPolicies}
	err = a.inSession(ctx, a.options.request(plan, applyMode), func(s *session) error {
		p := s.newPipeline(plan, false)
		p.guard.Wanted = wanted.New(s.recorded, &model.Desired{}, nil)
		charts, err := p.testHooks(ctx, id)
		if err != nil || len(charts) == 0 {
			return err
		}
		runs, err := execute.Test(ctx, p.environment(s.newJournal()), charts)
		results = list.Map(runs, describer{&s.out.Masker}.test)
		return err
	})
	return results, err
}

func (p *pipeline) testHooks(ctx context.Context, only string) (charts []*model.ResourceChange, err error) {
	s := p.session
	if err := s.mustBeDeployed(ctx); err != nil {
		return nil, err
	}
	ids, _ := s.recorded.Order()
	ids = list.Filter(ids, func(id string) bool { return s.recorded.Resources[id].Release != nil && (only == "" || id == only) })
	if only != "" && len(ids) == 0 {
		return nil, fmt.Errorf("stack %s has no installed chart %q", s.request.Stack.Name, only)
	}
	observed, err := p.observer.Answer(ctx, model.Questions{Others: true}, model.Observed{})
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		hooks, err := p.oneOffHooks(ctx, id, model.OnTest, observed)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", id, err)
		case len(hooks.Objects) > 0 && hooks.Cluster.Sandbox:
			return nil, fmt.Errorf("%s: its tests cannot pass in the sandbox: it has no node, so no pod runs", id)
		case len(hooks.Objects) > 0:
			charts = append(charts, hooks)
		}
	}
	return charts, nil
}

func (d describer) test(run execute.TestRun) TestResult {
	result := TestResult{
		Resource: run.Resource, ObjectRef: refOf(run.ID.Key, run.Version), Passed: run.Err == nil,
		Log: list.Map(run.Log, func(line logs.Line) string { return d.masker.Text(line.Text) }),
	}
	if run.Err != nil {
		result.Reason = d.masker.Text(run.Err.Error())
	}
	return result
}
