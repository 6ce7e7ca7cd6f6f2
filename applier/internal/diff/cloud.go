package diff

import (
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// addCloudChanges says what is created and removed outside the clusters.
func addCloudChanges(in Input, changes *model.ChangeSet) {
	if in.Replan != nil {
		r := changes.Resources[0]
		r.CloudChanges, r.CloudRemovals = in.Replan.Planned.CloudChanges, in.Replan.Planned.CloudRemovals
		return
	}
	type placed struct {
		cluster.CloudResource
		in string
	}
	recorded, needed := map[placed]bool{}, map[placed]bool{}
	for _, record := range in.Recorded.Resources {
		for _, entry := range record.Cloud {
			recorded[placed{entry.CloudResource, entry.Cluster}] = true
		}
	}
	for _, r := range changes.Resources {
		if r.Scope == model.Unselected && r.Record != nil {
			for _, entry := range r.Record.Cloud {
				needed[placed{entry.CloudResource, in.Recorded.Clusters[entry.Cluster].Account}] = true
			}
		}
		for _, resource := range r.Cloud {
			// A cluster that was recreated has another label, but the same account, roles and repositories.
			needed[placed{resource, r.Cluster.Account}] = true
			change := model.CloudChange{CloudResource: resource, Action: model.Create}
			if recorded[placed{resource, r.Cluster.Label}] {
				change.Action = model.Update
			}
			r.CloudChanges = append(r.CloudChanges, change)
		}
	}
	if !in.Request.CoversWholeStack() {
		return
	}
	removalsOf := func(id string, entries []state.CloudEntry) (removals []model.CloudRemoval) {
		for _, entry := range slices.Backward(entries) {
			retained := entry.Keep || in.Request.Retained.Covers(id, in.Recorded.Resources[id], object.Key{})
			stillNeeded := needed[placed{entry.CloudResource, in.Recorded.Clusters[entry.Cluster].Account}]
			removals = append(removals, model.CloudRemoval{CloudEntry: entry, Kept: retained || stillNeeded})
		}
		return removals
	}
	for _, d := range changes.RemovedResources {
		d.CloudRemovals = removalsOf(d.ID, d.Record.Cloud)
	}
	for _, r := range list.Filter(changes.Resources, func(r *model.ResourceChange) bool { return r.Record != nil && r.Scope != model.Unselected }) {
		r.CloudRemovals = removalsOf(r.ID, list.Filter(r.Record.Cloud, func(entry state.CloudEntry) bool {
			return entry.Cluster != r.Cluster.Label || !slices.Contains(r.Cloud, entry.CloudResource)
		}))
	}
}
