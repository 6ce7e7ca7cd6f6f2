package guard

import (
	"context"
	"slices"
	"time"

	"github.com/alchemy/alchemy/applier/internal/cascade"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/lookups"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// settleRemovals keeps the objects that something else needs. Each one that is kept may need others, so it asks until none is added.
// It returns the verdicts on those that are still deleted.
func (g Guard) settleRemovals(ctx context.Context, changes *model.ChangeSet) (*Planned, []*removalVerdict, error) {
	for {
		planned := g.Index(changes)
		verdicts, err := g.assessRemovals(ctx, planned, planned.removals, time.Time{})
		changed := err == nil && keepHolders(verdicts)
		if err == nil && !changed {
			changed, err = g.keepPasswords(ctx, changes, planned, verdicts)
		}
		if err == nil && !changed {
			changed, err = g.keepInUse(ctx, changes, planned, verdicts)
		}
		if err != nil || !changed {
			return planned, verdicts, err
		}
	}
}

func (v *removalVerdict) keep(reason model.KeepReason) {
	for _, m := range v.removals {
		m.Kept, m.First, m.Note = reason, false, ""
	}
}

func keepHolders(verdicts []*removalVerdict) (changed bool) {
	for _, v := range list.Filter(verdicts, func(v *removalVerdict) bool { return v.needs != "" }) {
		v.keep(model.KeepReason{Cause: model.Needed, By: v.needs})
		changed = true
	}
	return changed
}

func isUsedByPods(id model.ObjectID) bool {
	return id.Is(object.ConfigMap, object.Secret, object.ServiceAccount)
}

// keepInUse defers the delete of what a pod uses, or a pod template as this run leaves it.
func (g Guard) keepInUse(ctx context.Context, changes *model.ChangeSet, planned *Planned, verdicts []*removalVerdict) (changed bool, err error) {
	verdicts = list.Filter(verdicts, func(v *removalVerdict) bool { return isUsedByPods(v.ID) && g.Protector(v.ID) == "" })
	if len(verdicts) == 0 {
		return false, nil
	}
	rewritten, usedBy := map[model.ObjectID]bool{}, map[model.ObjectID]string{}
	for _, r := range changes.Resources {
		for _, o := range list.Filter(r.Objects, func(o *model.ObjectChange) bool { return o.ID.Is(object.Workloads...) }) {
			rewritten[o.ID] = true
			// A Job may be over by the end of the run, and is then asked about like any other.
			for _, key := range list.Filter(cascade.UsedBy(o.Body.Content()), func(object.Key) bool { return !o.ID.RunsOnce() }) {
				usedBy[model.ObjectID{Cluster: o.ID.Cluster, Key: key}] = o.ID.String()
			}
		}
	}
	err = parallel.Each(verdicts, func(v *removalVerdict) error {
		users, err := g.Cascade.Users(ctx, planned.run, v.Cluster, v.ID, time.Time{})
		lasting := list.Filter(users, func(user *kube.Object) bool { return !rewritten[v.IDOf(user)] })
		switch {
		case len(lasting) > 0:
			v.keep(model.KeepReason{Cause: model.InUse, By: nameOf(lasting[0])})
		case usedBy[v.ID] != "":
			v.keep(model.KeepReason{Cause: model.InUse, By: usedBy[v.ID]})
		}
		return err
	})
	return slices.ContainsFunc(verdicts, func(v *removalVerdict) bool { return v.removals[0].Kept.Applies() }), err
}

// Unused picks the deferred removals whose objects nothing uses any more.
func (g Guard) Unused(ctx context.Context, planned *Planned, deferred []*model.Removal) (unused []*model.Removal, err error) {
	since := time.Now()
	for _, m := range deferred {
		c, err := g.Clusters.Reach(ctx, m.ID.Cluster)
		if err != nil {
			return nil, err
		}
		users, err := g.Cascade.Users(ctx, planned.run, c, m.ID, since)
		if err != nil {
			return nil, err
		}
		if len(users) == 0 {
			unused = append(unused, m)
		}
	}
	return unused, nil
}

// keepPasswords orphans a removed chart's Secrets with generated values while its PVCs remain, since their data may need those values.
func (g Guard) keepPasswords(ctx context.Context, changes *model.ChangeSet, planned *Planned, verdicts []*removalVerdict) (changed bool, err error) {
	removed := map[string]*state.Resource{}
	for _, d := range changes.RemovedResources {
		removed[d.ID] = d.Record
	}
	for _, r := range list.Filter(changes.Resources, (*model.ResourceChange).Replaces) {
		removed[r.ID] = r.Record
	}
	taken := map[model.ObjectID]bool{}
	for _, v := range verdicts {
		for _, o := range v.cascade {
			taken[v.IDOf(o)] = true
		}
	}
	byResource := list.GroupBy(planned.removals, func(m *model.Removal) string { return m.Resource })
	for _, v := range list.Filter(verdicts, func(v *removalVerdict) bool { return v.ID.Is(object.Secret) && !planned.run.DeletesHolderOf(v.ID) }) {
		m := v.removals[0]
		if removed[m.Resource] == nil || !mayHoldGenerated(removed[m.Resource], m.Entry) || g.Protector(v.ID) != "" {
			continue
		}
		pvcs, complete, err := g.Cascade.PVCs(ctx, planned.run, v.Cluster, v.ID.Namespace)
		if err != nil {
			return false, err
		}
		release := release{removed[m.Resource], byResource[m.Resource]}
		remaining := list.Filter(pvcs, func(pvc *kube.Object) bool {
			return !planned.run.Deletes(pvc) && !taken[v.IDOf(pvc)] && cascade.HoldsData(pvc) && release.has(v.IDOf(pvc), pvc)
		})
		if len(remaining) > 0 {
			v.keep(model.KeepReason{Cause: model.HoldsPassword, By: nameOf(remaining[0])})
		} else if !complete && release.mayLeavePVCs() {
			v.keep(model.KeepReason{Cause: model.HoldsPassword, By: "the chart's PVCs"})
		}
		changed = changed || m.Kept.Applies()
	}
	return changed, nil
}

// mayHoldGenerated also counts a Secret that its chart looks up. Such a chart generates nothing once the Secret exists.
func mayHoldGenerated(chart *state.Resource, secret state.Entry) bool {
	render := chart.LastRender()
	return len(secret.Generated) > 0 || secret.Provenance == state.Unrecorded || render != nil && lookups.Finds(render, secret.Key)
}

// release is a chart that is removed.
type release struct {
	record   *state.Resource
	removals []*model.Removal
}

// has reports whether the chart created a PVC: itself, through a StatefulSet, or through an operator that passes on its label.
func (r release) has(id model.ObjectID, pvc *kube.Object) bool {
	labelled := r.record.Identity == model.HelmRelease{Namespace: id.Namespace, Name: pvc.GetLabels()["app.kubernetes.io/instance"]}.Identity()
	return labelled || slices.ContainsFunc(r.record.Objects, func(entry *state.Entry) bool {
		return model.IDOf(entry) == id || (entry.Is(object.StatefulSet) && model.MayBeOf(id.Key, entry.Key))
	})
}

func (r release) mayLeavePVCs() bool {
	return slices.ContainsFunc(r.removals, func(m *model.Removal) bool {
		return m.ID.Is(object.StatefulSet) || (m.ID.Is(object.PVC) && m.Kept.Applies())
	})
}
