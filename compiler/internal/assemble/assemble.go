// Package assemble compiles a stage's resources, each after those that it refers to, and puts them in a plan.
package assemble

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/alchemy/alchemy/compiler/internal/builtin"
	"github.com/alchemy/alchemy/compiler/internal/layout"
	"github.com/alchemy/alchemy/compiler/internal/rules"
	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/userkind"
	"github.com/alchemy/alchemy/internal/source/kustomize"
	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// parallel is how many charts or image sources are worked on at once.
const parallel = 8

// Options says how the resources are compiled.
type Options struct {
	Progress func(string)
	Sources  builtin.Sources
	// Tracing keeps what leads from an object's field back to the user's line.
	Tracing bool
}

// Result is a plan of the resources that compile, and the errors of the rest.
type Result struct {
	Plan                  *schema.Plan
	Diagnostics, Warnings []tree.Diagnostic
	// Notes say what is left to apply time.
	Notes []string
	// Written is set, by id, when tracing.
	Written map[string]Written
	// Inflated has, by id, the charts that kustomizations rendered.
	Inflated map[string][]kustomize.InflatedChart
}

// Written is what a resource's objects were made from.
type Written struct {
	ID, Spec *tree.Node
	Plan     *schema.Resource
	// Origins holds the drafts of each object.
	Origins [][]any
}

// Plan compiles one stage's resources.
func Plan(ctx context.Context, s *settings.Settings, o Options) Result {
	ctx = limit.GivingUp(ctx)
	c := &compilation{Settings: s, options: o, kinds: userkind.Expand(ctx, s)}
	// The parts of users' kinds have ids too.
	for _, r := range c.kinds.Resources {
		s.Values.IDs[r.ID.Text] = true
	}
	result := Result{Written: map[string]Written{}, Inflated: map[string][]kustomize.InflatedChart{}}
	result.Plan, result.Diagnostics = c.run(ctx)
	result.addSecretFiles(s)
	hideCredentials(result.Plan, s, o.Sources.Fetcher.Uses())
	for _, id := range c.ids {
		r := c.resources[id]
		result.Warnings = append(result.Warnings, r.report.Warnings...)
		if r.expanded != nil {
			result.Inflated[id] = r.expanded.Inflated
		}
		if o.Tracing && r.expanded != nil {
			result.Written[id] = Written{r.id, r.spec, &r.plan, r.expanded.Origins}
		}
	}
	return result
}

// compilation is one stage of a stack on its way to a plan.
type compilation struct {
	*settings.Settings
	options   Options
	kinds     userkind.Expansion
	resources map[string]*resource
	disabled  map[string]bool
	// stackRules go to every resource.
	stackRules rules.Set
	ids        []string
	objects    atomic.Int64
}

func (c *compilation) run(ctx context.Context) (*schema.Plan, []tree.Diagnostic) {
	plan := &schema.Plan{Version: schema.BasePlanVersion, Stack: c.Stack, Resources: []schema.Resource{}}
	c.CopyTo(plan)
	top := tree.Report{Root: c.Root}
	c.stackRules = rules.Read(c.Root, &top)
	ordered := c.order()
	plan.Retained, plan.Protected = c.markedWhileDisabled("retain"), c.markedWhileDisabled("protect")
	// The count starts at the fewest objects that there can be, so that a stack far too large is refused at once.
	for _, r := range ordered {
		r.counted = builtin.MinObjects(r.spec)
		c.objects.Add(int64(r.counted))
	}
	// Resources start in graph order, so one only ever waits for another that has started.
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, r := range ordered {
		group.Go(func() error {
			defer close(r.done)
			if ctx.Err() == nil && c.objects.Load() <= userfile.MaxObjects {
				r.compile(ctx)
				c.objects.Add(int64(len(r.plan.Objects) - r.counted))
			}
			return nil
		})
	}
	_ = group.Wait()
	diags := slices.Concat(c.Diagnostics, top.Diagnostics, c.kinds.Diagnostics)
	if c.objects.Load() > userfile.MaxObjects {
		return plan, append(diags, tree.Diagnostic{At: c.Root.Field("resources").Key.At, Message: layout.TooManyObjects})
	}
	for _, r := range ordered {
		diags = append(diags, r.diags()...)
		if r.plan.Chart != nil {
			c.KeepIntegers(r.plan.Chart)
		}
		if r.plan.Fingerprint != "" {
			plan.Resources = append(plan.Resources, r.plan)
		}
	}
	if slices.ContainsFunc(plan.Resources, rules.InUse) || slices.ContainsFunc(plan.Resources, builtin.ReadsLiveObject) {
		plan.Version = schema.PlanVersion
	}
	if c.kinds.Outputs != nil && ctx.Err() == nil {
		outputs, report := c.stackOutputs()
		plan.Resources, diags = append(plan.Resources, outputs), append(diags, report.Diagnostics...)
	}
	diags = append(diags, c.validate(ctx, ordered)...)
	// A resource that went missing unexplained would be pruned from the cluster.
	if i := slices.IndexFunc(ordered, func(r *resource) bool { return r.plan.Fingerprint == "" }); i >= 0 && len(diags) == 0 {
		diags = []tree.Diagnostic{{At: ordered[i].id.At, Path: ordered[i].report.Path, Message: "needs a value that could not be worked out"}}
	}
	return plan, diags
}
