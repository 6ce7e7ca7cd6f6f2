package execute

import (
	"context"
	"errors"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/logs"
)

// TestRun is one test hook that has run.
type TestRun struct {
	*model.DesiredObject
	// Err says why it did not pass.
	Err error
	Log []logs.Line
}

// Test runs each chart's test hooks under the stack's lock, up to that chart's first failure, and then deletes them.
// A test that fails is in the runs, and is no error.
func Test(ctx context.Context, env Env, charts []*model.ResourceChange) (runs []TestRun, err error) {
	r := newRun(env, &model.ChangeSet{})
	defer r.background.watchers.close()
	unlock, err := env.Journal.Lock(ctx, env.Request.LockTimeout, env.Out)
	if err != nil {
		return nil, err
	}
	defer unlock()
	var errs []error
	for _, chart := range charts {
		h := r.oneOff(chart)
		if err := h.intend(ctx); err != nil {
			return runs, err
		}
		var failure error
		h.ended = func(o *model.ObjectChange, target rollout.Target, err error) {
			runs, failure = append(runs, TestRun{o.DesiredObject, err, r.background.logOf(ctx, chart.ID, target)}), err
		}
		if err := h.run(ctx, model.BeforeMain); failure == nil {
			errs = append(errs, err)
		}
		errs = append(errs, h.deleteAll(ctx))
	}
	env.Journal.ClearLeaving()
	return runs, errors.Join(append(errs, env.Journal.Save(ctx))...)
}

// logOf reads the log of a Job or a pod that has ended. A log that cannot be read fails no test.
func (b *background) logOf(ctx context.Context, resource string, target rollout.Target) (lines []logs.Line) {
	warn := func(message string) { b.Out.Warn(resource, "the log of %s %s: %s", target.Kind, target.Name, message) }
	c, options := b.Clusters.Of(resource), logs.Options{Line: func(line logs.Line) { lines = append(lines, line) }, Warn: warn}
	if err := logs.Read(ctx, c.Access.Config, c.Client, []rollout.Target{target}, options); err != nil {
		warn(err.Error())
	}
	return lines
}
