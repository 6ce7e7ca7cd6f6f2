package diff

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// addRemovals lists the entries that the run gives up.
func addRemovals(in Input, changes *model.ChangeSet) {
	if in.Request.NoRemovals {
		return
	}
	if in.Replan != nil {
		changes.Resources[0].Removals = removalsAfterReplan(in, changes.Resources[0])
		return
	}
	for _, r := range changes.Resources {
		r.Removals = droppedBy(in, r)
	}
	changes.RemovedResources = removed(in)
	// One resource's wish to keep a shared object holds, whichever drops it last.
	kept := map[model.ObjectID]bool{}
	for _, m := range changes.Removals() {
		kept[m.ID] = kept[m.ID] || m.Entry.Keep
	}
	for _, m := range changes.Removals() {
		m.Entry.Keep = kept[m.ID]
	}
	if !in.Request.CoversWholeStack() {
		limitToSelected(changes, in.Desired.Reserved)
	}
}

func newRemoval(in Input, resource string, entry *state.Entry) *model.Removal {
	m := &model.Removal{ID: model.IDOf(entry), Resource: resource, Entry: *entry}
	m.Entry.Keep = in.rules().Retains(model.ResourceEntry{Resource: resource, Entry: entry})
	m.Entry.Sending = in.Recorded.Entry(m.ID).Sending
	return m
}

// droppedBy lists the recorded entries that a resource no longer declares.
func droppedBy(in Input, r *model.ResourceChange) []*model.Removal {
	if r.Record == nil || r.Scope == model.Unselected {
		return nil
	}
	var removals []*model.Removal
	for _, entry := range r.Record.Objects {
		if !in.Wanted.By(r.ID, model.IDOf(entry)) {
			m := newRemoval(in, r.ID, entry)
			// A password may be moving to another object, so its old Secret goes last.
			m.Entry.Old = entry.Old || r.Replaces() || entry.Is(object.Secret) && slices.ContainsFunc(entry.Generated, func(g state.Generated) bool { return g.Length > 0 })
			m.Entry.Keep = m.Entry.Keep || r.Spec.Retain
			removals = append(removals, m)
		}
	}
	return removals
}

// removed lists the recorded resources that the plan no longer has, in the order in which they go.
func removed(in Input) []*model.RemovedResource {
	staying := map[string]bool{}
	for _, r := range in.Desired.Resources {
		staying[r.ID] = true
	}
	hasLeft := func(id string) bool { return !staying[id] }
	ids := list.Filter(in.Recorded.IDs(), hasLeft)
	if len(ids) > 1 {
		order, _ := in.Recorded.Order()
		ids = list.Filter(order, hasLeft)
		slices.Reverse(ids)
	}
	return list.Map(ids, func(id string) *model.RemovedResource {
		d := &model.RemovedResource{ID: id, Record: in.Recorded.Resources[id]}
		d.Removals = list.Map(d.Record.Objects, func(entry *state.Entry) *model.Removal { return newRemoval(in, id, entry) })
		return d
	})
}

// limitToSelected drops the deletes that --only may not make: those of other resources,
// of old generations that others may still use, and of what another resource may be about to take.
func limitToSelected(changes *model.ChangeSet, reserved model.Reserved) {
	changes.RemovedResources = nil
	for _, r := range changes.Resources {
		pruned := list.Filter(r.Removals, func(m *model.Removal) bool { return !m.Entry.Old && !reserved.All && !reserved.Keys[m.ID.Key] })
		if len(pruned) < len(r.Removals) {
			r.Note("its old objects stay until an apply without --only")
		}
		r.Removals = pruned
	}
}

// removalsAfterReplan adds to the approved removals those that have come up since. These wait for the final prune, where the guard sees them.
func removalsAfterReplan(in Input, r *model.ResourceChange) []*model.Removal {
	approved := in.Replan.Planned.Removals
	if !in.Request.CoversWholeStack() {
		return approved
	}
	byID := list.GroupBy(approved, func(m *model.Removal) model.ObjectID { return m.ID })
	fresh := list.Filter(droppedBy(in, r), func(m *model.Removal) bool { return byID[m.ID] == nil })
	for _, m := range fresh {
		m.Entry.Old, m.Unplanned = true, true
		m.Entry.Keep = m.Entry.Keep || slices.ContainsFunc(in.Recorded.EntriesFor(m.ID), in.rules().Retains)
	}
	return slices.Concat(approved, fresh)
}

// decideRemovals settles which objects are deleted, and which are orphaned.
func decideRemovals(in Input, changes *model.ChangeSet, ask *model.Questions) error {
	rules, asked, takenBack := in.rules(), map[model.ObjectID]bool{}, releasesTakenBack(in)
	for _, m := range changes.Removals() {
		if in.Replan != nil && !m.Unplanned {
			continue
		}
		m.Kept = rules.Reason(keep.ForRemoval(m), nil)
		if m.Kept.Applies() {
			continue
		}
		found, answered := in.Observed.Found[m.ID]
		if !answered || in.Observed.Others == nil {
			if !answered && !asked[m.ID] {
				ask.Find, asked[m.ID] = append(ask.Find, m.Entry), true
			}
			ask.Others = in.Observed.Others == nil
			continue
		}
		m.Found = found
		// Helm puts its annotations on neither hooks nor the CRDs in crds/.
		if record := in.Recorded.Resources[m.Resource]; record != nil && (m.Entry.Hook || m.ID.Is(object.CRD)) {
			m.TakenBackBy = cmp.Or(m.TakenBackBy, takenBack[model.ReleaseID{Cluster: m.ID.Cluster, Identity: record.Identity}])
		}
		switch {
		case m.ClusterGone != "":
			m.Kept = model.KeepReason{Cause: model.ClusterGone, By: m.ClusterGone}
		case m.Err == nil:
			m.Kept = rules.Reason(keep.ForRemoval(m), in.Observed.Others)
		case isSkippable(in, m):
			m.Skipped, m.Warning = true, skipWarning(in, m)
		}
		if err := in.Observed.Others.Complete(m.ID); err != nil && m.Deletes() {
			return err
		}
	}
	return nil
}

// releasesTakenBack has the Helm releases that have taken back any of the objects.
func releasesTakenBack(in Input) map[model.ReleaseID]model.HelmRelease {
	releases := map[model.ReleaseID]model.HelmRelease{}
	for id, found := range in.Observed.Found {
		if release := found.TakenBackBy; release.Name != "" {
			releases[model.ReleaseID{Cluster: id.Cluster, Identity: release.Identity()}] = release
		}
	}
	return releases
}

// isSkippable reports whether an unreachable cluster is only a warning.
func isSkippable(in Input, m *model.Removal) bool {
	oldGeneration := m.Entry.Old && !in.Request.DeleteState
	return errors.Is(m.Err, cluster.ErrUnreachable) && (oldGeneration || in.Recorded.Resources[m.Resource].SkipUnreachable)
}

func skipWarning(in Input, m *model.Removal) string {
	forget := []string{"state", "forget", m.Resource}
	if m.Entry.Old && slices.ContainsFunc(in.Desired.Resources, func(r *model.DesiredResource) bool { return r.ID == m.Resource }) {
		forget = append(forget, "--old")
	}
	return fmt.Sprintf("objects are skipped and stay recorded, until a later run reaches them or `%s` lets them go: %v", in.Request.Suggest(forget...), m.Err)
}

// refuseEmpty refuses a stack or a resource that has lost all of its objects, which is more often a mistake than meant.
func refuseEmpty(in Input, changes *model.ChangeSet) (refusals []string) {
	if in.Request.AllowEmpty || !in.Request.Deploys {
		return nil
	}
	const override = "now has none (--allow-empty goes ahead)"
	if had := in.Recorded.ObjectCount(); !slices.ContainsFunc(changes.Resources, (*model.ResourceChange).MayMakeObjects) && had > 0 {
		return []string{fmt.Sprintf("stack %s had %d objects, and %s", in.Request.Stack.Name, had, override)}
	}
	for _, r := range list.Filter(in.Desired.Resources, func(r *model.DesiredResource) bool { return r.Scope == model.Whole && !r.Pending }) {
		// A chart's own Namespace does not make its render any less empty.
		frame := 0
		if r.Spec.Chart != nil {
			frame = len(r.Spec.Objects)
		}
		if had := len(r.Entries()); had > frame && len(r.Wants()) <= frame {
			refusals = append(refusals, fmt.Sprintf("%s: %s had %d objects, and %s", r.Spec.Source, r.ID, had, override))
		}
	}
	return refusals
}
