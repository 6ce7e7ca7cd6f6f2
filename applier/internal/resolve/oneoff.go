package resolve

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/schema"
)

// OneOffHooks renders a chart of the plan that was last applied, and returns only its hooks for a delete or a test.
// The resolver must be a new one, for that plan.
func (r *Resolver) OneOffHooks(ctx context.Context, applied *schema.Plan, stored model.Stored, id string, event model.HookEvent) (*model.DesiredResource, model.Live, error) {
	// As for drift, late values come from the state, and a secret may be unset.
	r.Request = model.Request{Stack: applied.Stack, Mode: model.Mode{AsApplied: true, OptionalSecrets: true}, Stored: stored}
	d, err := r.loadApplied(ctx, applied, id)
	if err != nil {
		return nil, nil, err
	}
	d.Release = &model.Release{IsUpgrade: d.Record.Release.IsUpgrade, Revision: d.Record.Release.Revision, Event: event}
	// With no record to compare with, every hook runs anew.
	d.Scope, d.HooksAwaited, d.Record = model.Whole, true, nil
	x := r.newExpansion([]*draft{d}, time.Time{})
	if err := cmp.Or(x.buildObjects(ctx, d), d.renderErr); err != nil {
		return nil, nil, err
	}
	d.Warnings, d.Notes = nil, nil // they were given when it was applied
	d.Objects = list.Filter(d.Objects, func(o *model.DesiredObject) bool {
		return d.Release.Runs(o, model.BeforeMain) || d.Release.Runs(o, model.AfterMain)
	})
	if err := x.place(ctx, []*draft{d}); err != nil || d.isUnserved() {
		return nil, nil, cmp.Or(err, d.whyUnserved)
	}
	if err := x.doWithoutUnknowns(ctx, d); err != nil {
		return nil, nil, err
	}
	return d.DesiredResource, x.live, cmp.Or(x.readLive(ctx, readsOf(d)), d.Refused)
}

// loadApplied loads the late values of an applied plan, and connects to the cluster where one of its resources is recorded.
func (r *Resolver) loadApplied(ctx context.Context, applied *schema.Plan, id string) (*draft, error) {
	drafts, err := r.selectResources(applied)
	if err != nil {
		return nil, err
	}
	for _, d := range list.Filter(drafts, func(d *draft) bool { return d.Record != nil }) {
		if d.Record.Image != nil {
			r.Values.Set(late.Image(d.ID), d.Record.Image.Reference)
		}
		if err := r.loadOutputs(ctx, d); err != nil {
			return nil, err
		}
	}
	d := drafts[slices.IndexFunc(drafts, func(d *draft) bool { return d.ID == id })]
	if err := r.connect(ctx, []*draft{d}); err != nil {
		return nil, err
	}
	return d, r.readSecrets(ctx, []*draft{d})
}

// doWithoutUnknowns lets the hooks be written although a value of the chart is unknown, if none of them depends on it.
func (x *expansion) doWithoutUnknowns(ctx context.Context, d *draft) error {
	if len(d.Objects) == 0 || !d.Objects[0].Body.HasPlaceholders() {
		return nil
	}
	built, err := x.builder(d).build(ctx, late.OtherPlaceholders)
	if err != nil {
		return err
	}
	second := twinsOf(built.objects)
	for _, o := range d.Objects {
		if differing, found := second.differing(o); !found || len(differing) > 0 {
			return fmt.Errorf("%s needs the value of %s", o.ID.Key, strings.Join(o.Body.Missing(), " and "))
		}
		o.Body = o.Body.Proven(o.Body.Content())
	}
	return nil
}
