package guard

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

func retentionPolicy(set map[string]any, when string) string {
	return object.Field[string](set, "spec", "persistentVolumeClaimRetentionPolicy", when)
}

func mayScaleDown(o *model.ObjectChange) bool {
	return o.ID.Is(object.StatefulSet) && (o.Action == model.Update || o.Action == model.Adopt)
}

// CheckScaleDown looks again, just before a StatefulSet is written, for PVCs that the write would delete.
func (g Guard) CheckScaleDown(ctx context.Context, o *model.ObjectChange) error {
	if !mayScaleDown(o) || g.Request.AllowDataLoss {
		return nil
	}
	live, err := g.Clusters.Of(o.Resource).Client.Get(ctx, o.Ref, kube.Whole)
	if live == nil {
		return err
	}
	found, err := g.inspectScaleDown(ctx, o, live)
	return cmp.Or(err, g.refuse(o.Resource, "as it is now, scaling down", o.ID, found))
}

func (g Guard) inspectScaleDown(ctx context.Context, o *model.ObjectChange, live *kube.Object) (findings, error) {
	next := fields.Overlay(live.Object, o.Body.Content())
	before, after := ordinalsOf(live.Object), ordinalsOf(next)
	// A field that is no longer sent may fall to its default, unless it is handed over to an autoscaler.
	if !model.HasReplicas(o.Body.Content()) && !o.Autoscaled && managers.OwnsReplicas(live) {
		after.count = min(after.count, 1)
	}
	if owners := managers.Of(live); owners.WeOwn(fieldpath.MakePathOrDie("spec", "ordinals", "start")) {
		after.start = ordinalsOf(o.Body.Content()).start
	}
	if retentionPolicy(next, "whenScaled") != "Delete" || after.covers(before) {
		return findings{}, nil
	}
	return g.inspectVolumes(ctx, g.Clusters.Of(o.Resource), live, after)
}

// ordinals are the numbers of a StatefulSet's pods. One that falls outside them, at either end, is scaled down.
type ordinals struct{ start, count int64 }

func ordinalsOf(set map[string]any) ordinals {
	return ordinals{object.Field[int64](set, "spec", "ordinals", "start"), object.Field[int64](set, "spec", "replicas")}
}

func (o ordinals) has(n int64) bool { return o.start <= n && n < o.start+o.count }

func (o ordinals) covers(other ordinals) bool {
	return other.count == 0 || o.has(other.start) && o.has(other.start+other.count-1)
}

// inspectVolumes lists the PVCs that a StatefulSet's retention policy deletes: all but those of the pods that stay.
func (g Guard) inspectVolumes(ctx context.Context, c *clusters.Cluster, set *kube.Object, staying ordinals) (found findings, err error) {
	volumes, err := c.Client.NoRetryOnForbidden().List(ctx, kube.PVCs.In(set.GetNamespace()), "", kube.Metadata)
	if apierrors.IsForbidden(err) {
		found.cannotList("PersistentVolumeClaims")
		return found, nil
	}
	found.cascade = list.Filter(volumes, func(volume *kube.Object) bool {
		origin, declared := model.OriginOf(volume, set)
		return declared && !staying.has(origin.Ordinal)
	})
	lost := found.cascade
	if g.Request.DeleteOwnData {
		lost = list.Filter(lost, model.HasKeepPolicy)
	}
	found.addLoss("would, by its retention policy, delete", names(lost))
	return found, err
}
