package applier

import (
	"context"
	"errors"
	"slices"

	"github.com/alchemy/alchemy/internal/object"
)

// sweep deletes, last of all, the resources that left the stack and the old generations, each before those that it followed.
func (r *run) sweep(ctx context.Context) {
	leaving := filter(r.departures(), func(d *departure) bool { return !d.handled && !r.deletedLast(d) })
	work := byResource(leaving)
	ids := filter(r.before.IDs(), func(id string) bool { return len(work[id]) > 0 || len(r.cloudLeaving(id)) > 0 })
	departed := map[string]bool{}
	for _, id := range r.departedIDs() {
		ids, departed[id] = append(ids, id), true
	}
	if len(ids) == 0 {
		return
	}
	if err := r.prepareSweep(ctx, leaving); err != nil {
		r.fail(ids[0], err)
		return
	}
	walk(r.deleteOrder(work), func(id, blocker string) bool {
		switch cloud := r.cloudLeaving(id); {
		case len(work[id]) == 0 && len(cloud) == 0 && !departed[id]:
			return blocker == ""
		case blocker != "" || ctx.Err() != nil:
			r.skip(id, skipReason(blocker))
			return false
		default:
			r.emit(EventStarted, id, "")
			if departed[id] {
				r.ledger.retire(id)
			}
			err := r.remove(ctx, work[id])
			// Pods that are still there need their rights and their images, unless their cluster cannot be reached at all.
			if err == nil || !slices.ContainsFunc(work[id], func(d *departure) bool { return d.site != nil }) {
				err = errors.Join(err, r.removeCloud(ctx, id, cloud))
			}
			r.finish(id, err)
			return err == nil
		}
	})
}

func skipReason(blocker string) string {
	switch blocker {
	case "":
		return "the run was interrupted"
	case finalized:
		return "custom resources that it may have to finalize are still there"
	}
	return "it goes after " + blocker + ", which is still there"
}

// prepareSweep guards what pending steps have changed since the plan, and declares every delete with one write.
func (r *run) prepareSweep(ctx context.Context, leaving []*departure) error {
	if r.unguarded.Load() || r.wanted.isUncertain() {
		for _, d := range filter(leaving, (*departure).deletes) {
			d.spared = r.stillWanted(d)
		}
		if err := refusedBy(r.guard(ctx, nil, leaving)); err != nil {
			return err
		}
	}
	_, err := r.declare(ctx, leaving)
	return err
}

// recordedOrder is the order in which the recorded resources would be applied, and its edges, inferred ones too.
func (r *run) recordedOrder() ([]string, map[string][]string) {
	ids, written := r.before.IDs(), map[string][]string{}
	for id, record := range r.before.Resources {
		written[id] = record.DependsOn
	}
	// Records written by different runs may form a cycle, or name a resource that is gone.
	placed := map[string]bool{}
	var made []object.Made
	for _, id := range object.Order(ids, written) {
		written[id], placed[id] = filter(written[id], func(first string) bool { return placed[first] }), true
		for _, claim := range r.before.Resources[id].Objects {
			made = append(made, object.Made{Resource: id, Cluster: claim.Cluster, Key: claim.Key, Defines: claim.Defines})
		}
	}
	edges := object.Relate(written, made).Edges
	return object.Order(ids, edges), edges
}

// finalized is a node of the sweep, and no valid id. It passes when the custom resources with finalizers are gone.
const finalized = "(finalized)"

// deleteOrder maps each recorded resource to those that go before it.
func (r *run) deleteOrder(work map[string][]*departure) map[string][]string {
	order, edges := r.recordedOrder()
	after := map[string][]string{finalized: nil}
	ahead := map[string]bool{}
	for _, id := range order {
		after[id] = nil
		for _, first := range edges[id] {
			after[first], ahead[id] = append(after[first], id), ahead[id] || ahead[first]
		}
		if slices.ContainsFunc(work[id], func(d *departure) bool { return d.deletes() && isCustom(d.Key) && len(d.live.GetFinalizers()) > 0 }) {
			after[finalized], ahead[id] = append(after[finalized], id), true
		}
	}
	// No edge need lead from a custom resource to its controller, so all that could be part of one waits.
	for _, id := range order {
		if !ahead[id] && slices.ContainsFunc(work[id], func(d *departure) bool {
			return d.Is(object.Workloads...) || d.Is(object.ServiceAccount) || d.Group == object.Role.Group
		}) {
			after[id] = append(after[id], finalized)
		}
	}
	return after
}
