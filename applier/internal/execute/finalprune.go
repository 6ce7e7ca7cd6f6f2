package execute

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alchemy/alchemy/applier/internal/guard"
	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/applier/internal/wanted"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// finalPrune deletes, last of all, the resources that left the stack and the old generations, each before those that it followed.
type finalPrune struct {
	Wanted  *wanted.Index
	Guard   guard.Guard
	Journal *journal.Journal
	Out     *report.Reporter
	cloud   cloud

	changes  *model.ChangeSet
	remover  *remover
	outcomes *Outcomes
	oneOff   func(*model.ResourceChange) oneOffHooks
}

func (r *run) finalPrune() finalPrune {
	return finalPrune{
		Wanted: r.env.Wanted, Guard: r.env.Guard, Journal: r.env.Journal, Out: r.env.Out, cloud: cloudOf(r.env),
		changes: r.asCarriedOut(), remover: r.remover, outcomes: r.outcomes, oneOff: r.oneOff,
	}
}

// pruneAfterWait is for a run that had nothing to write. The pods that used a deferred object may have gone while it waited.
func (r *run) pruneAfterWait(ctx context.Context) {
	deferred := list.Filter(r.remover.planned, (*model.Removal).IsDeferred)
	if !r.env.Request.Wait || len(deferred) == 0 || !r.outcomes.allDone() {
		return
	}
	unused, err := r.env.Guard.Unused(ctx, r.remover.index, deferred)
	if err == nil && len(unused) > 0 {
		var unlock func()
		if unlock, err = r.env.Journal.Lock(ctx, r.env.Request.LockTimeout, r.env.Out); err == nil {
			defer unlock()
			r.finalPrune().run(ctx)
			r.env.Journal.ClearLeaving()
			err = r.env.Journal.Save(ctx)
		}
	}
	if err != nil {
		r.outcomes.Finish(deferred[0].Resource, err)
	}
}

func (s finalPrune) run(ctx context.Context) {
	s.remover.final = true
	s.remover.waited = slices.ContainsFunc(s.changes.Resources, func(r *model.ResourceChange) bool { return r.Awaited && (r.Writes() || s.remover.Request.Wait) })
	open := list.Filter(s.changes.Removals(), s.remover.isOpen)
	objects, cloud, removed := list.GroupBy(open, resourceOf), map[string][]model.CloudRemoval{}, map[string]*model.RemovedResource{}
	for _, r := range s.changes.Resources {
		cloud[r.ID] = r.CloudRemovals
	}
	for _, d := range s.changes.RemovedResources {
		cloud[d.ID], removed[d.ID] = d.CloudRemovals, d
	}
	hasWork := func(id string) bool { return len(objects[id]) > 0 || len(cloud[id]) > 0 || removed[id] != nil }
	ids := list.Filter(s.Guard.Recorded.IDs(), hasWork)
	if len(ids) == 0 {
		return
	}
	if ctx.Err() != nil {
		for _, id := range list.Filter(ids, s.outcomes.isDone) {
			s.outcomes.skip(id, interrupted) // its old objects are still there
		}
		return
	}
	if err := s.prepare(ctx, open); err != nil {
		s.outcomes.Finish(ids[0], err)
		return
	}
	parallel.Walk(deleteOrder(s.Guard.Recorded, objects), func(id, blocker string) bool {
		switch {
		case !hasWork(id):
			return blocker == ""
		case blocker != "" || ctx.Err() != nil:
			s.outcomes.skip(id, skipReason(blocker))
			return false
		}
		s.Out.Emit(report.Started, id, "")
		if removed[id] != nil {
			s.Journal.Retire(id)
		}
		err := s.remove(ctx, removed[id], objects[id])
		// Pods that are still there need their permissions and their images, unless their cluster cannot be reached at all.
		if err == nil || !slices.ContainsFunc(objects[id], func(m *model.Removal) bool { return m.Reached }) {
			err = errors.Join(err, s.removeCloud(ctx, id, cloud[id], removed[id] != nil))
		}
		s.outcomes.Finish(id, err)
		return err == nil
	})
}

// remove runs a chart's delete hooks around its removals, unless someone has taken its objects since the plan.
// d is nil for a resource that stays.
func (s finalPrune) remove(ctx context.Context, d *model.RemovedResource, removals []*model.Removal) error {
	if d == nil || d.Hooks == nil {
		return s.remover.remove(ctx, removals)
	}
	others, err := s.Guard.Neighbours.Since(ctx, time.Now())
	switch {
	case err != nil:
		return err
	case s.Guard.Uninstalls(d.Removals, others):
		return s.oneOff(d.Hooks).uninstall(ctx, removals)
	}
	s.Out.Warn(d.ID, "its delete hooks are skipped, since its objects live on")
	return s.remover.remove(ctx, removals)
}

// prepare checks what pending resources have changed since the plan, before any of it is deleted, and announces every delete with one write.
func (s finalPrune) prepare(ctx context.Context, open []*model.Removal) error {
	if s.Wanted.Uncertain() || slices.ContainsFunc(open, func(m *model.Removal) bool { return m.Unplanned }) {
		s.remover.index = s.Guard.Index(s.changes)
		if err := s.Guard.Recheck(ctx, s.remover.index, open); err != nil {
			return err
		}
	}
	if err := s.remover.remove(ctx, superseded(open)); err != nil {
		return err
	}
	return s.remover.announce(ctx, open)
}

// superseded picks the removals that were planned while a pending resource seemed to want the object. They
// never read it, so they pass their entries for first, and that resource's own removal decides.
func superseded(open []*model.Removal) []*model.Removal {
	unplanned := list.GroupBy(list.Filter(open, func(m *model.Removal) bool { return m.Unplanned }), func(m *model.Removal) model.ObjectID { return m.ID })
	return list.Filter(open, func(m *model.Removal) bool {
		return !m.Unplanned && m.Kept.Cause == model.StillWanted && unplanned[m.ID] != nil
	})
}

func skipReason(blocker string) string {
	switch blocker {
	case "":
		return interrupted
	case finalized:
		return "custom resources that it may have to finalize are still there"
	}
	return "it goes after " + blocker + ", which is still there"
}

// finalized is a node of the final prune, and no valid id. It passes when the custom resources with finalizers are gone.
const finalized = "(finalized)"

// deleteOrder maps each recorded resource to those that go before it.
func deleteOrder(recorded *model.Recorded, work map[string][]*model.Removal) map[string][]string {
	order, edges := recorded.Order()
	after := map[string][]string{finalized: nil}
	ahead := map[string]bool{}
	needsController := func(m *model.Removal) bool { return m.Deletes() && m.ID.IsCustom() && len(m.Live.GetFinalizers()) > 0 }
	for _, id := range order {
		after[id] = nil
		for _, first := range edges[id] {
			after[first], ahead[id] = append(after[first], id), ahead[id] || ahead[first]
		}
		if slices.ContainsFunc(work[id], needsController) {
			after[finalized], ahead[id] = append(after[finalized], id), true
		}
	}
	// No edge need lead from a custom resource to its controller, so all that could be part of one waits.
	mayBeController := func(m *model.Removal) bool {
		return m.ID.Is(object.Workloads...) || m.ID.Is(object.ServiceAccount) || m.ID.Group == object.Role.Group
	}
	for _, id := range order {
		if !ahead[id] && slices.ContainsFunc(work[id], mayBeController) {
			after[id] = append(after[id], finalized)
		}
	}
	return after
}
