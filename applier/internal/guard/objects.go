package guard

import (
	"cmp"
	"context"
	"strings"
	"time"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/cascade"
	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/preserve"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// checkObjects assesses the objects that are recreated, and the updates that can remove something.
func (g Guard) checkObjects(ctx context.Context, changes *model.ChangeSet, index func() *Planned) ([]*refusal, error) {
	var objects []*model.ObjectChange
	for _, r := range changes.Resources {
		objects = append(objects, list.Filter(r.Objects, func(o *model.ObjectChange) bool { return o.Action == model.Recreate || updatedFrom(o) != nil })...)
	}
	type result struct {
		refused *refusal
		err     error
	}
	results := parallel.Map(objects, func(o *model.ObjectChange) result {
		var q question
		switch c := g.Clusters.Of(o.Resource); {
		case o.Action != model.Recreate:
			q = g.updateOf(o, updatedFrom(o), index(), time.Time{})
		case o.Rerun:
			q = questionOf(keep.ForRerun(o.DesiredObject, o.Live), c, index(), time.Time{})
		default:
			q = questionOf(keep.ForRecreate(o.DesiredObject, o.Live), c, index(), time.Time{})
		}
		v, err := g.assess(ctx, q)
		if o.Cascade = v.cascade; v.note() != "" {
			o.Note = strings.TrimPrefix(o.Note+"; "+v.note(), "; ")
		}
		return result{cmp.Or(g.refuseProtected(q), v.refusal(q, g.Request.AllowDataLoss)), err}
	})
	return list.Map(results, func(r result) *refusal { return r.refused }), cmp.Or(list.Map(results, func(r result) error { return r.err })...)
}

// updatedFrom is the StatefulSet or the CRD as it is before an update, or nil for any other change.
// A StatefulSet whose replacement was cut short is restored first, and then updated.
func updatedFrom(o *model.ObjectChange) *kube.Object {
	switch {
	case !o.ID.Is(object.StatefulSet, object.CRD):
	case o.Action == model.Update || o.Action == model.Adopt:
		return o.Live
	case o.Action == model.Create:
		return o.Replacement()
	}
	return nil
}

// CheckUpdate asks again, just before a StatefulSet or a CRD is written, what the write would remove.
func (g Guard) CheckUpdate(ctx context.Context, o *model.ObjectChange, planned *Planned) (err error) {
	live, since := updatedFrom(o), time.Now()
	if live != nil && o.ID.Is(object.StatefulSet) {
		live, err = g.Clusters.Of(o.Resource).Client.Get(ctx, o.Ref, kube.Whole)
	}
	if live == nil {
		return err
	}
	q := g.updateOf(o, live, planned, since)
	v, err := g.assess(ctx, q)
	if refused := v.refusal(q, g.Request.AllowDataLoss); err == nil && refused != nil {
		return refused
	}
	return err
}

func (g Guard) updateOf(o *model.ObjectChange, live *kube.Object, planned *Planned, since time.Time) question {
	next := o.Body.Content()
	if o.ID.Is(object.StatefulSet) {
		next = nextStatefulSet(o, live)
	}
	change := cascade.Change{Cluster: g.Clusters.Of(o.Resource), ID: o.ID, Live: live, Next: next, Since: since}
	return question{Change: change, resource: o.Resource, planned: planned}
}

// nextStatefulSet has the ordinals and the retention policy that the apply leaves.
// A field that is no longer sent falls to its default, unless it is handed over to an autoscaler.
func nextStatefulSet(o *model.ObjectChange, live *kube.Object) map[string]any {
	body, owners, defaults := o.Body.Content(), managers.Of(live), map[string]any{}
	if o.Ignore != nil {
		body, _ = preserve.Ignored(body, live, o.Ignore)
	}
	if !o.Autoscaled && o.KeptReplicas == nil && managers.OwnsReplicas(live) {
		defaults["replicas"] = min(1, object.Field[int64](live.Object, "spec", "replicas"))
	}
	if owners.WeOwn(fieldpath.MakePathOrDie("spec", "ordinals", "start")) {
		defaults["ordinals"] = map[string]any{"start": int64(0)}
	}
	const policy = "persistentVolumeClaimRetentionPolicy"
	if owners.WeOwn(fieldpath.MakePathOrDie("spec", policy, "whenScaled")) && managers.ChangedBy(live, "spec."+policy+".whenScaled") == "" {
		defaults[policy] = map[string]any{"whenScaled": "Retain"}
	}
	return fields.Overlay(fields.Overlay(live.Object, map[string]any{"spec": defaults}), body)
}
