package compiler

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/alchemy/alchemy/compiler/internal/check"
	"github.com/alchemy/alchemy/compiler/internal/layout"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/schema"
)

// Comparison is one stage before and after a change, for applier.Compare.
type Comparison struct {
	// Before and After have each chart's objects in place of the chart, with fixed generated values, so they must never be applied.
	// Before is nil for a stack that is new, and After for one that is removed.
	Before, After *schema.Plan
	// Selected has the ids of the resources that Options.Only selects.
	Selected map[string]bool
	Notes    []string
	// Warnings is by resource.
	Warnings map[string][]string
}

// compare renders both plans, either of which may be nil. It also returns the objects of after.
func (o Options) compare(ctx context.Context, before, after *schema.Plan) (Comparison, []*layout.Object, error) {
	apis, err := check.APIs(o.KubeVersion)
	if err != nil {
		return Comparison{}, nil, err
	}
	how := layout.Options{KubeVersion: o.KubeVersion, APIs: apis, APIVersions: o.APIVersions, Repeatable: true, CRDs: new(chart.CRDCache)}
	var c Comparison
	var old, now layout.Layout
	var oldErr error
	var rendering sync.WaitGroup
	rendering.Go(func() { c.Before, old, oldErr = flatten(ctx, before, how) })
	newHow := how
	newHow.Warn = o.Warn
	c.After, now, err = flatten(ctx, withChangedLateValues(before, after), newHow)
	rendering.Wait()
	if err = cmp.Or(err, inBase(oldErr)); err != nil {
		return c, nil, err
	}
	before, after = cmp.Or(before, &schema.Plan{}), cmp.Or(after, &schema.Plan{})
	edges := now.Edges
	if c.After == nil {
		edges = old.Edges
	}
	c.Selected, err = o.selection(slices.Concat(before.Resources, after.Resources), edges)
	return c, now.All(after), err
}

// flatten gives each resource its objects as build prints them. With no fingerprint, only those are compared.
func flatten(ctx context.Context, plan *schema.Plan, how layout.Options) (*schema.Plan, layout.Layout, error) {
	if plan == nil {
		return nil, layout.Layout{}, nil
	}
	l, err := layout.New(ctx, plan, how)
	if err = cmp.Or(exported(err), failure(ctx, l.Diagnostics)); err != nil {
		return nil, l, err
	}
	flat := *plan
	flat.Resources = slices.Clone(plan.Resources)
	for i := range flat.Resources {
		r := &flat.Resources[i]
		r.Chart, r.Objects, r.Fingerprint = nil, nil, ""
		for _, m := range l.Objects[r.ID] {
			r.Objects = append(r.Objects, m.Object)
		}
	}
	return &flat, l, nil
}
