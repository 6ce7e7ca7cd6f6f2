package resolve

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/render"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/state"
)

// renderer gives the render stage one resource's inputs, and turns its rendering into what the run does with the resource.
type renderer struct {
	resolver *Resolver
	resource model.Resource
	cluster  *chartCluster
	crds     chart.CRDCache
	now      time.Time
	// inputs has the digests of a chart's inputs.
	inputs map[string]string
	// asApplied leaves out the comparison with the deployed release.
	asApplied bool
	// event is that of the one-off hooks to render, if any.
	event model.HookEvent
}

func (r *Resolver) newRenderer(resource model.Resource, since time.Time) *renderer {
	cluster := &chartCluster{cluster: r.Clusters.Of(resource.ID), since: since, secretFields: r.secretFieldsOf}
	return &renderer{resolver: r, resource: resource, cluster: cluster, now: time.Now().Round(0)}
}

// renderAsApplied renders an unchanged resource, to learn something of it.
func (r *Resolver) renderAsApplied(ctx context.Context, resource model.Resource) *resolved {
	renderer := r.newRenderer(resource, time.Time{})
	renderer.asApplied = true
	return renderer.render(ctx, nil)
}

// render takes the APIs that the run installs before the resource.
func (r *renderer) render(ctx context.Context, newAPIs []string) *resolved {
	r.cluster.newAPIs = newAPIs
	d, rendering := r.renderAs(ctx, r.resource)
	if rendering == nil || d.Spec.Chart == nil || d.Pending || r.asApplied || r.resolver.Request.AsApplied {
		return d
	}
	switch {
	case d.Scope == model.Partial && r.isOutdated(d, rendering):
		outdated := r.resource
		outdated.Scope, outdated.Outdated = model.Whole, true
		d, _ = r.renderAs(ctx, outdated)
	case d.Scope == model.Partial && rendering.Same && d.Recompare, d.Scope == model.Whole && rendering.Same && sameSettings(d):
		r.markUnchanged(d)
	}
	return d
}

// isOutdated reports whether an unchanged chart now renders other objects, since the cluster gives it other answers.
func (r *renderer) isOutdated(d *resolved, rendering *render.Rendering) bool {
	isNew := func(o *model.DesiredObject) bool {
		return o.Hook == nil && !o.Origins.Volatile.Has("metadata.name") && !slices.ContainsFunc(d.Entries(), func(entry *state.Entry) bool {
			return entry.GroupKind() == o.ID.GroupKind() && entry.Name == o.ID.Name
		})
	}
	switch {
	case rendering.Regenerates && r.resolver.Request.Refresh && !d.LacksSecrets:
		return true
	case rendering.Same:
		return false
	case d.Recompare:
		return true
	case !r.resolver.Request.Refresh || d.LacksSecrets:
		return false
	}
	return d.Record.LastRender() != nil || slices.ContainsFunc(d.Objects, isNew)
}

// sameSettings reports whether the state would record nothing new of a chart whose objects are the same.
func sameSettings(d *resolved) bool {
	last := d.Record.LastRender()
	return last != nil && last.Inputs[settings] == d.Release.Render.Inputs[settings] && !d.Replaces() && !d.DropsProtect() && !d.DropsRetain()
}

// markUnchanged makes a chart that rendered the same objects no change. Its record gets the new inputs.
func (r *renderer) markUnchanged(d *resolved) {
	record, release := *d.Record, *d.Record.Release
	release.Render = d.Release.Render
	if record.Fingerprint != d.Fingerprint {
		record.StoredFingerprint = cmp.Or(record.StoredFingerprint, record.Fingerprint)
	}
	record.Fingerprint, record.Release = d.Fingerprint, &release
	d.Record, d.Rerecord, d.Recompare = &record, true, false
	d.Notes, d.Warnings, d.Release.Causes = r.resource.Notes, r.resource.Warnings, nil
	if d.Scope = r.resolver.unchangedScope(&d.Resource); d.Scope == model.Unchanged {
		d.Objects = nil
	}
}

func (r *renderer) renderAs(ctx context.Context, resource model.Resource) (*resolved, *render.Rendering) {
	d := &resolved{DesiredResource: &model.DesiredResource{Resource: resource}}
	in, err := r.input(ctx, &d.Resource)
	if err != nil {
		d.Pending, d.renderErr = true, err
		return d, nil
	}
	rendering, err := render.Resource(ctx, in)
	d.Objects, d.Pending, d.renderErr = rendering.Objects, rendering.Pending || err != nil, err
	// What a chart looked for and missed may be created by a resource that it follows.
	mayChange := rendering.MissedLookup && d.FollowsChange
	if errors.As(err, &render.ReadError{}) {
		d.Refused, d.renderErr, mayChange = err, nil, d.FollowsChange // permissions that this run grants may be all that is missing
	}
	d.Tentative = (d.Fingerprint == "" || mayChange) && !r.resolver.Request.AsApplied
	for _, o := range list.Filter(d.Objects, func(o *model.DesiredObject) bool { return len(o.Body.SecretFields()) > 0 }) {
		r.resolver.secretFields.Store(o.ID, o.Body.SecretFields())
	}
	if d.Spec.Chart != nil {
		d.Release = &rendering.Release
		d.Release.MayChange, d.Release.SameObjects, d.Release.DeleteHooks = mayChange, rendering.Same, len(rendering.DeleteHooks) > 0
		d.Release.Kept = list.Map(rendering.Kept, func(key object.Key) model.ObjectID { return model.ObjectID{Cluster: d.Cluster.Label, Key: key} })
		recordInputs(&d.Resource, r.inputs)
	}
	if d.Scope != model.Whole {
		return d, rendering
	}
	for _, warning := range rendering.Warnings {
		d.Warn("%s", warning)
	}
	return d, rendering
}

func (r *renderer) input(ctx context.Context, d *model.Resource) (render.Input, error) {
	resolver := r.resolver
	in := render.Input{Spec: d.Spec, ClusterLabel: d.Cluster.Label, Values: resolver.Values, Recorded: resolver.Recorded, Masker: &resolver.Out.Masker}
	if d.NewValues {
		in.Values = in.Values.WithoutExternal()
	}
	if d.Spec.Chart == nil {
		return in, nil
	}
	r.crds.WarmUp(d.Spec.Chart)
	r.inputs = resolver.inputsOf(d)
	in.Cluster, in.Now, in.CRDs = r.cluster, r.now, &r.crds
	in.Rotate, in.WithPlaceholders = slices.Contains(resolver.Request.Rotate, d.ID), resolver.Request.AsApplied || resolver.keepsLiveSecrets(d)
	if err := r.findRelease(ctx, d, &in); err != nil {
		return in, err
	}
	in.Repairs = d.Scope == model.Partial && !r.asApplied && (resolver.Request.Refresh || resolver.Request.AsApplied)
	if in.Release.Rotates = in.Rotate; in.Release.IsUpgrade && in.Release.Event == "" {
		in.Release.Event = resolver.Request.HookEvent
	}
	if r.asApplied || d.Outdated || resolver.Request.Forces(d.ID) {
		in.Baseline = nil
	}
	return in, nil
}
