// Package compiler turns a stack, written in YAML, JSON or CUE, into a plan. It knows no cluster.
package compiler

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// Options says how a stack is compiled.
type Options struct {
	// Stage is the stage's name. Empty means "default".
	Stage string
	// Set overrides params, each as name=value.
	Set []string
	// KubeVersion is the release that charts are rendered for and objects are
	// checked against. Empty means the client libraries'.
	KubeVersion string
	// Progress and Warn may be nil, and may be called from several goroutines.
	Progress, Warn func(string)

	// apis is what charts are told that the cluster serves. Nil is as in `helm template`.
	apis []string
}

const (
	maxObjects = 100_000
	// parallel is how many charts or image sources are worked on at once.
	parallel = 8
)

var tooManyObjects = fmt.Sprintf("the stack makes more objects than the limit of %d", maxObjects)

// Compile reads the stack at path, a file or a folder, and returns its plan.
// It renders no chart. Faults in the stack come back as Errors.
func Compile(ctx context.Context, path string, o Options) (*schema.Plan, error) {
	s, err := openStage(path, o)
	if err != nil {
		return nil, err
	}
	c := &compilation{settings: s, options: o}
	plan, faults := c.run(ctx)
	if err := failure(ctx, faults); err != nil {
		return nil, err
	}
	return plan, nil
}

// Locate returns the stack's name, its stage and where its state is, even if its resources do not compile.
func Locate(path string, o Options) (schema.Stack, error) {
	src, err := open(path)
	if err != nil {
		return schema.Stack{}, err
	}
	s, err := src.withoutResources().settle(stage{name: o.Stage}, o.Set)
	if err != nil {
		return schema.Stack{}, err
	}
	if faults := slices.DeleteFunc(s.faults, inResources); len(faults) > 0 {
		return schema.Stack{}, newErrors(faults)
	}
	return s.stack, nil
}

func openStage(path string, o Options) (*settings, error) {
	src, err := open(path)
	if err != nil {
		return nil, err
	}
	return src.settle(stage{name: o.Stage}, o.Set)
}

// compilation is one stage of a stack on its way to a plan.
type compilation struct {
	*settings
	options Options
	// tracing keeps what leads from an object's field back to the user's line.
	tracing   bool
	resources map[string]*resource
	disabled  map[string]bool
	ids       []string
	objects   atomic.Int64
}

// run returns a plan of the resources that compile, and the faults of the rest.
func (c *compilation) run(ctx context.Context) (*schema.Plan, []tree.Fault) {
	plan := &schema.Plan{Version: schema.PlanVersion, Stack: c.stack, Resources: []schema.Resource{}}
	ordered := c.order()
	// The count starts at the fewest objects that there can be, so that a stack far too large is refused at once.
	for _, r := range ordered {
		if fewest := kinds[r.spec.Get("kind").String()].fewest; fewest != nil {
			r.counted = fewest(r.spec)
			c.objects.Add(int64(r.counted))
		}
	}
	// Resources start in graph order, so one only ever waits for another that has started.
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, r := range ordered {
		group.Go(func() error {
			defer close(r.done)
			if ctx.Err() == nil && c.objects.Load() <= maxObjects {
				r.compile(ctx)
				c.objects.Add(int64(len(r.plan.Objects) - r.counted))
			}
			return nil
		})
	}
	_ = group.Wait()
	faults := slices.Clone(c.faults)
	if c.objects.Load() > maxObjects {
		return plan, append(faults, tree.Fault{At: c.root.Field("resources").Key.At, Message: tooManyObjects})
	}
	for _, r := range ordered {
		faults = append(faults, r.report.Faults...)
		if r.plan.Fingerprint != "" {
			plan.Resources = append(plan.Resources, r.plan)
		}
	}
	// A resource that went missing unexplained would be pruned from the cluster.
	if i := slices.IndexFunc(ordered, func(r *resource) bool { return r.plan.Fingerprint == "" }); i >= 0 && len(faults) == 0 {
		faults = []tree.Fault{{At: ordered[i].id.At, Path: ordered[i].report.Path, Message: "needs a value that could not be worked out"}}
	}
	return plan, faults
}

// failure is the error for a run with these faults. Those of a cancelled run mean nothing.
func failure(ctx context.Context, faults []tree.Fault) error {
	if err := ctx.Err(); err != nil || len(faults) == 0 {
		return err
	}
	return newErrors(faults)
}
