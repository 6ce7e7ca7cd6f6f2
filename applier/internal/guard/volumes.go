package guard

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/managers"
	"github.com/alchemy/alchemy/internal/object"
)

func retentionPolicy(set map[string]any, when string) string {
	return object.Field[string](set, "spec", "persistentVolumeClaimRetentionPolicy", when)
}

func mayScaleDown(o *model.ObjectChange) bool {
	return o.ID.Is(object.StatefulSet) && (o.Action == model.Update || o.Action == model.Adopt)
}

// CheckScaleDown looks again, just before a StatefulSet is written, for volume claims that the write would delete.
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
	replicas := object.Field[int64](next, "spec", "replicas")
	// With replicas no longer sent, the count may fall to the default.
	if !model.HasReplicas(o.Body.Content()) && managers.OwnsReplicas(live) {
		replicas = min(replicas, 1)
	}
	if retentionPolicy(next, "whenScaled") != "Delete" || replicas >= object.Field[int64](live.Object, "spec", "replicas") {
		return findings{}, nil
	}
	return g.inspectVolumes(ctx, g.Clusters.Of(o.Resource), live, replicas+object.Field[int64](next, "spec", "ordinals", "start"))
}

// inspectVolumes lists a StatefulSet's claims from an ordinal on, which its retention policy deletes.
func (g Guard) inspectVolumes(ctx context.Context, c *clusters.Cluster, set *kube.Object, from int64) (found findings, err error) {
	volumes, err := c.Client.Probing().List(ctx, kube.VolumeClaims.In(set.GetNamespace()), "", kube.Metadata)
	if apierrors.IsForbidden(err) {
		found.cannotList("PersistentVolumeClaims")
		return found, nil
	}
	found.cascade = list.Filter(volumes, func(volume *kube.Object) bool {
		origin, made := model.OriginOf(volume, set)
		return made && origin.Ordinal >= from
	})
	lost := found.cascade
	if g.Request.Goal == model.Destroy {
		lost = list.Filter(lost, model.HasKeepPolicy)
	}
	found.addLoss("would, by its retention policy, delete", names(lost))
	return found, err
}
