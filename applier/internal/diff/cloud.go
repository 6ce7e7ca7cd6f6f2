package diff

import (
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// addCloudChanges says what is made and removed outside the clusters.
func addCloudChanges(in Input, changes *model.ChangeSet) {
	if in.Turn != nil {
		r := changes.Resources[0]
		r.CloudChanges, r.CloudRemovals = in.Turn.Planned.CloudChanges, in.Turn.Planned.CloudRemovals
		return
	}
	type placed struct {
		cluster.CloudResource
		in string
	}
	recorded, needed := map[placed]bool{}, map[placed]bool{}
	for _, record := range in.Recorded.Resources {
		for _, claim := range record.Cloud {
			recorded[placed{claim.CloudResource, claim.Cluster}] = true
		}
	}
	for _, r := range changes.Resources {
		if r.Scope == model.Unselected && r.Record != nil {
			for _, claim := range r.Record.Cloud {
				needed[placed{claim.CloudResource, in.Recorded.Clusters[claim.Cluster].Account}] = true
			}
		}
		for _, resource := range r.Cloud {
			// A cluster that was made again has another label, but the same account, roles and repositories.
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
	removalsOf := func(id string, claims []state.CloudClaim) (removals []model.CloudRemoval) {
		for _, claim := range slices.Backward(claims) {
			retained := claim.Keep || in.Request.Retained.Covers(id, in.Recorded.Resources[id], object.Key{})
			stillNeeded := needed[placed{claim.CloudResource, in.Recorded.Clusters[claim.Cluster].Account}]
			removals = append(removals, model.CloudRemoval{CloudClaim: claim, Kept: retained || stillNeeded})
		}
		return removals
	}
	for _, d := range changes.Departed {
		d.CloudRemovals = removalsOf(d.ID, d.Record.Cloud)
	}
	for _, r := range list.Filter(changes.Resources, func(r *model.ResourceChange) bool { return r.Record != nil && r.Scope != model.Unselected }) {
		r.CloudRemovals = removalsOf(r.ID, list.Filter(r.Record.Cloud, func(claim state.CloudClaim) bool {
			return claim.Cluster != r.Cluster.Label || !slices.Contains(r.Cloud, claim.CloudResource)
		}))
	}
}
