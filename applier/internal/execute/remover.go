package execute

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/guard"
	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/applier/internal/ssa"
	"github.com/alchemy/alchemy/applier/internal/wanted"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// remover gives up entries, and has the guard delete their objects.
type remover struct {
	Request  model.Request
	Clusters *clusters.Set
	Wanted   *wanted.Index
	Guard    guard.Guard
	Journal  *journal.Journal
	Out      *report.Reporter

	planned []*model.Removal
	index   *guard.Planned
	prunes  *prunes
	// final means that the final prune has begun, and waited that a wait came before it, so that a deferred object may be unused by now.
	final, waited bool
	// leftOut has the hooks that a resource wants and will not write.
	leftOut map[removalKey]bool

	mu       sync.Mutex
	statuses map[removalKey]*removalStatus
}

// removalKey names a removal, of which each later stage may have made a copy.
type removalKey struct {
	resource string
	id       model.ObjectID
}

type removalStatus struct {
	// marked means that the journal has the entry as leaving, and announced is when that was known to be saved.
	// The remover's lock guards both.
	marked    bool
	announced time.Time

	mu   sync.Mutex
	done bool
	// lingering waits for an object whose delete was accepted, if that wait was put off.
	lingering func() error
}

func newRemover(env Env, changes *model.ChangeSet) *remover {
	leftOut := map[removalKey]bool{}
	for _, r := range changes.Resources {
		for _, id := range r.HooksLeftOut {
			leftOut[removalKey{r.ID, id}] = true
		}
	}
	return &remover{
		Request: env.Request, Clusters: env.Clusters, Wanted: env.Wanted, Guard: env.Guard, Journal: env.Journal, Out: env.Out,
		planned: changes.Removals(), index: env.Guard.Index(changes), prunes: prunesOf(changes), leftOut: leftOut, statuses: map[removalKey]*removalStatus{},
	}
}

// willBeRecorded reports whether some resource wants the object, and will have an entry for it once it is applied.
func (r *remover) willBeRecorded(id model.ObjectID) bool {
	return slices.ContainsFunc(r.Wanted.Owners(id), func(owner wanted.Owner) bool { return !r.leftOut[removalKey{owner.Resource, id}] })
}

func resourceOf(m *model.Removal) string { return m.Resource }

func (r *remover) statusOf(m *model.Removal) *removalStatus {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.statusLocked(m)
}

func (r *remover) statusLocked(m *model.Removal) *removalStatus {
	key := removalKey{m.Resource, m.ID}
	if r.statuses[key] == nil {
		r.statuses[key] = &removalStatus{}
	}
	return r.statuses[key]
}

// remove gives up the entries, in the reverse of the kind order.
func (r *remover) remove(ctx context.Context, removals []*model.Removal) error {
	if err := r.preparePrunes(ctx, removals); err != nil {
		return err
	}
	if err := r.announce(ctx, removals); err != nil {
		return err
	}
	for _, level := range model.InDeleteOrder(removals) {
		if err := parallel.Each(level, func(m *model.Removal) error { return r.giveUp(ctx, m) }); err != nil {
			return abridged(err)
		}
	}
	return nil
}

// transferHookEntries passes departing entries for cleaned-up hooks to the chart that ran them, before that drops its own.
func (r *remover) transferHookEntries(ctx context.Context, hooks []model.ObjectID) error {
	if len(hooks) == 0 {
		return nil
	}
	return r.remove(ctx, list.Filter(r.planned, func(m *model.Removal) bool { return slices.Contains(hooks, m.ID) }))
}

// mayDelete reports whether the object goes to the guard, which has the last word. One that the plan kept for another
// stack's sake does too, in case that stack has given it up since, unless it can hold data: the plan showed no such loss.
func (r *remover) mayDelete(m *model.Removal) bool {
	switch {
	case !m.Reached || m.Err != nil || r.Guard.Reason(keep.ForRemoval(m), nil).Applies() || m.Kept.Cause == model.HoldsPassword:
		return false
	case m.IsDeferred():
		return r.waited
	}
	return !m.Kept.Applies() || !m.ID.CanLoseData()
}

// markLeaving marks the entries whose objects may be deleted, and returns those that are not yet known to be saved so.
func (r *remover) markLeaving(removals []*model.Removal) (unannounced []*removalStatus) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range list.Filter(removals, func(m *model.Removal) bool { return m.Kept.Cause == model.HoldsPassword }) {
		r.Journal.Orphan(m)
	}
	var containers []*model.Removal
	for _, m := range list.Filter(removals, r.mayDelete) {
		status := r.statusLocked(m)
		if !status.marked {
			status.marked = true
			r.Journal.MarkLeaving(m.Resource, m.ID, m.Entry.Volumes)
			if m.ID.Is(object.Namespace, object.CRD) {
				containers = append(containers, m)
			}
		}
		if status.announced.IsZero() {
			unannounced = append(unannounced, status)
		}
	}
	if len(containers) > 0 && r.Request.AllowDataLoss { // without the flag, the guard lets no delete take what is to stay
		r.Journal.MarkContentsLost(containers)
	}
	return unannounced
}

// announce saves the entries as leaving. The guard reads the other stacks' states only after that, so that two stacks cannot race.
func (r *remover) announce(ctx context.Context, removals []*model.Removal) error {
	unannounced := r.markLeaving(removals)
	if len(unannounced) == 0 {
		return nil
	}
	if err := r.Journal.Save(ctx); err != nil {
		return err
	}
	r.setAnnounced(unannounced)
	return nil
}

func (r *remover) setAnnounced(statuses []*removalStatus) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for _, status := range statuses {
		status.announced = now
	}
}

func (r *remover) announcedAt(status *removalStatus) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return status.announced
}

// giveUp drops one entry, and deletes its object unless there is a reason not to.
func (r *remover) giveUp(ctx context.Context, m *model.Removal) error {
	status := r.statusOf(m)
	status.mu.Lock()
	defer status.mu.Unlock()
	wantedByOthers, kept := r.willBeRecorded(m.ID), r.Guard.Reason(keep.ForRemoval(m), nil)
	switch {
	case status.done || r.Wanted.By(m.Resource, m.ID): // planned again, its resource may want it after all
		return nil
	case m.Skipped:
		r.Out.Warn(m.Resource, "%s", m.Warning)
		return nil
	case m.Err != nil:
		return fmt.Errorf("%s: %w", m.ID.Key, m.Err)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case r.Journal.TransferEntry(m, r.handover(m, wantedByOthers)):
		status.done = true
		return nil
	case wantedByOthers, !m.Reached && m.ClusterGone == "" && !kept.Applies():
		return nil // the resource that wants it has not recorded it, so this one goes on doing so
	case !r.mayDelete(m):
		kept = cmp.Or(kept, m.Kept)
	case m.Ref.Plural != "":
		var err error
		if kept, err = r.delete(ctx, m, status); err != nil {
			return fmt.Errorf("deleting %s: %w", m.ID.Key, err)
		}
	}
	switch status.done = kept.Cause != model.InUse; {
	case !status.done:
		r.putOff(m, status, kept)
	case m.TakenBy != "":
		r.Journal.Forget(m.Resource, m.ID)
		r.Out.Emit(report.Object, m.Resource, m.ID.String()+" is deleted with "+m.TakenBy)
	case status.lingering == nil:
		r.forget(m.Resource, m.ID, kept)
	}
	return nil
}

// putOff leaves the entry of an object that is in use. The final prune announces it anew, and so looks at its users again.
func (r *remover) putOff(m *model.Removal, status *removalStatus, kept model.KeepReason) {
	r.Journal.Defer(m)
	r.mu.Lock()
	defer r.mu.Unlock()
	status.marked, status.announced = false, time.Time{}
	if r.Request.DeleteState {
		r.Out.Warn(m.Resource, "%s stays, and so does the state, since %s uses it; destroy again when nothing does", m.ID.Key, kept.By)
	} else if r.final {
		r.Out.Emit(report.Object, m.Resource, m.ID.String()+" "+kept.String())
	}
}

// handover lets a resource that wants the object say itself whether to retain or protect it. A rollback takes neither off.
func (r *remover) handover(m *model.Removal, wantedByOthers bool) journal.Handover {
	sticky := r.Request.KeepProtection
	return journal.Handover{Keep: m.Entry.Keep && (sticky || !wantedByOthers), Protection: sticky && !m.Entry.Hook}
}

func (r *remover) delete(ctx context.Context, m *model.Removal, status *removalStatus) (model.KeepReason, error) {
	c, err := r.Clusters.Reach(ctx, m.ID.Cluster)
	if err != nil {
		return model.KeepReason{}, err
	}
	outcome, err := r.Guard.Delete(ctx, guard.Deletion{
		Candidate: keep.ForRemoval(m), Cluster: c, Ref: m.Ref, Announced: r.announcedAt(status), Planned: r.index,
	})
	held := outcome.Terminating
	if err != nil || held == nil || len(held.GetFinalizers()) == 0 || m.ID.Is(object.Namespace) {
		return outcome.Kept, err
	}
	awaitGone := func() error {
		return ssa.Object{Client: c.Client, Ref: m.Ref}.AwaitGone(ctx, held, r.Out.ProgressOf(m.Resource))
	}
	if m.ID.Is(object.PVC, object.Volume) {
		status.lingering = awaitGone // it goes only after the pods that use it, whose workload comes later
		return outcome.Kept, nil
	}
	return outcome.Kept, awaitGone()
}

func (r *remover) forget(resource string, id model.ObjectID, kept model.KeepReason) {
	r.Journal.Forget(resource, id)
	if kept.Cause == model.SomeoneElses {
		r.Out.Warn(resource, "%s is %s", id.Key, kept)
	} else {
		r.Out.Emit(report.Object, resource, id.String()+" "+cmp.Or(kept.String(), "deleted"))
	}
}

func (r *remover) awaitLingering(outcomes *Outcomes) {
	lingering := list.Filter(slices.Collect(maps.Keys(r.statuses)), func(key removalKey) bool { return r.statuses[key].lingering != nil })
	parallel.All(lingering, func(key removalKey) {
		if err := r.statuses[key].lingering(); err != nil {
			outcomes.Finish(key.resource, fmt.Errorf("deleting %s: %w", key.id.Key, err))
		} else {
			r.forget(key.resource, key.id, model.KeepReason{})
		}
	})
}

// holdsState reports whether the object is the Namespace that holds the state, which a destroy deletes last of all.
func (r *remover) holdsState(m *model.Removal) bool {
	return r.Request.DeleteState && m.ID == r.Guard.Recorded.StateNamespace
}

func (r *remover) isOpen(m *model.Removal) bool { return !r.statusOf(m).done && !r.holdsState(m) }

// removeStateNamespace deletes the state's own Namespace, once nothing else is recorded.
func (r *remover) removeStateNamespace(ctx context.Context, outcomes *Outcomes) {
	last := list.Filter(r.planned, r.holdsState)
	if slices.ContainsFunc(r.planned, r.isOpen) {
		for _, m := range last {
			r.Out.Warn(m.Resource, "%s stays, since the state in it still records other objects", m.ID.Key)
		}
	} else if err := r.remove(ctx, last); err != nil {
		outcomes.Finish(last[0].Resource, err)
	}
}
