package resolve

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/outputs"
	"github.com/alchemy/alchemy/applier/internal/preserve"
	"github.com/alchemy/alchemy/applier/internal/selection"
	"github.com/alchemy/alchemy/schema"
)

// OneOffHooks renders a chart of the plan that was last applied, and returns only its hooks for a delete or a test.
// The resolver must be a new one, for that plan.
func (r *Resolver) OneOffHooks(ctx context.Context, applied *schema.Plan, stored model.Stored, id string, event model.HookEvent) (*model.DesiredResource, model.Live, error) {
	r.Request = model.Request{Mode: model.Mode{AsApplied: true, OptionalSecrets: true}, Stack: applied.Stack, Stored: stored}
	resource, err := r.loadApplied(ctx, applied, id)
	if err != nil {
		return nil, nil, err
	}
	// With no record to compare with, every hook runs anew.
	resource.Scope, resource.Record = model.Whole, nil
	renderer := r.newRenderer(*resource, time.Time{})
	renderer.asApplied, renderer.event = true, event
	d := renderer.render(ctx, nil)
	if err := cmp.Or(d.renderErr, d.Refused); err != nil {
		return nil, nil, err
	}
	d.Warnings, d.Notes = nil, nil // they were given when it was applied
	d.Objects = list.Filter(d.Objects, func(o *model.DesiredObject) bool {
		return d.Release.Runs(o, model.BeforeMain) || d.Release.Runs(o, model.AfterMain)
	})
	s, batch := r.newSurvey([]*model.Resource{resource}, time.Time{}), []*resolved{d}
	if err := s.place(ctx, batch); err != nil {
		return nil, nil, err
	}
	if d.unserved != nil {
		return nil, nil, d.unserved
	}
	// With no live values to keep, a hook can be written only if it depends on no unknown value.
	if d.Objects, _, err = preserve.Objects(preserve.Input{Resource: d.DesiredResource, Recorded: r.Recorded, Secrets: true}); err != nil {
		return nil, nil, err
	}
	return d.DesiredResource, s.live, cmp.Or(s.reader().readLive(ctx, readsOf(batch)), d.Refused)
}

// loadApplied loads the late values of an applied plan, and connects to the cluster where one of its resources is recorded.
func (r *Resolver) loadApplied(ctx context.Context, applied *schema.Plan, id string) (*model.Resource, error) {
	resources, err := selection.Select(applied, r.Recorded, r.Request)
	if err != nil {
		return nil, err
	}
	for _, d := range list.Filter(resources, func(d *model.Resource) bool { return d.Record != nil }) {
		if d.Record.Image != nil {
			r.Values.Set(late.Image(d.ID), d.Record.Image.Reference)
		}
		if err := r.loadOutputs(ctx, d); err != nil {
			return nil, err
		}
	}
	chart := list.Filter(resources, func(d *model.Resource) bool { return d.ID == id })
	sources := list.Filter(resources, func(d *model.Resource) bool {
		return slices.ContainsFunc(outputs.Used(chart[0].Spec), func(part schema.Part) bool { return part.Resource == d.ID })
	})
	if err := r.connect(ctx, slices.Concat(chart, sources)); err != nil {
		return nil, err
	}
	if err := r.readFields(ctx, r.newSurvey(sources, time.Time{}), sources, chart); err != nil {
		return nil, err
	}
	return chart[0], r.readSecrets(ctx, chart)
}
