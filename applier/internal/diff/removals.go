package diff

import (
	"errors"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/state"
)

// addRemovals lists the claims that the run gives up.
func addRemovals(in Input, changes *model.ChangeSet) {
	if in.Request.Goal == model.Repair {
		return
	}
	if in.Turn != nil {
		changes.Resources[0].Removals = removalsAtTurn(in, changes.Resources[0])
		return
	}
	for _, r := range changes.Resources {
		r.Removals = droppedBy(in, r)
	}
	changes.Departed = departed(in)
	// One resource's wish to keep a shared object holds, whichever lets go last.
	kept := map[model.ObjectID]bool{}
	for _, m := range changes.Removals() {
		kept[m.ID] = kept[m.ID] || m.Claim.Keep
	}
	for _, m := range changes.Removals() {
		m.Claim.Keep = kept[m.ID]
	}
	if !in.Request.CoversWholeStack() {
		limitToSelected(changes, in.Desired.Reserved)
	}
}

func newRemoval(in Input, resource string, claim *state.Claim) *model.Removal {
	m := &model.Removal{ID: model.IDOf(claim), Resource: resource, Claim: *claim}
	m.Claim.Keep = in.rules().Retains(model.Holder{Resource: resource, Claim: claim})
	m.Claim.Sending = in.Recorded.Claim(m.ID).Sending
	return m
}

// droppedBy lists the recorded claims that a resource no longer makes.
func droppedBy(in Input, r *model.ResourceChange) []*model.Removal {
	if r.Record == nil || r.Scope == model.Unselected {
		return nil
	}
	var removals []*model.Removal
	for _, claim := range r.Record.Objects {
		if !in.Wanted.By(r.ID, model.IDOf(claim)) {
			m := newRemoval(in, r.ID, claim)
			m.Claim.Old, m.Claim.Keep = claim.Old || r.Replaces(), m.Claim.Keep || r.Spec.Retain
			removals = append(removals, m)
		}
	}
	return removals
}

// departed lists the recorded resources that the plan no longer has, in the order in which they go.
func departed(in Input) []*model.DepartedResource {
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
	return list.Map(ids, func(id string) *model.DepartedResource {
		d := &model.DepartedResource{ID: id, Record: in.Recorded.Resources[id]}
		d.Removals = list.Map(d.Record.Objects, func(claim *state.Claim) *model.Removal { return newRemoval(in, id, claim) })
		return d
	})
}

// limitToSelected drops the deletes that --only may not make: those of other resources,
// of old generations that others may still use, and of what another resource may be about to take.
func limitToSelected(changes *model.ChangeSet, reserved model.Reserved) {
	changes.Departed = nil
	for _, r := range changes.Resources {
		pruned := list.Filter(r.Removals, func(m *model.Removal) bool { return !m.Claim.Old && !reserved.All && !reserved.Keys[m.ID.Key] })
		if len(pruned) < len(r.Removals) {
			r.Note("its old objects stay until an apply without --only")
		}
		r.Removals = pruned
	}
}

// removalsAtTurn adds to the approved removals those that have come up since. These wait for the sweep, where the guard sees them.
func removalsAtTurn(in Input, r *model.ResourceChange) []*model.Removal {
	approved := in.Turn.Planned.Removals
	if !in.Request.CoversWholeStack() {
		return approved
	}
	byID := list.GroupBy(approved, func(m *model.Removal) model.ObjectID { return m.ID })
	fresh := list.Filter(droppedBy(in, r), func(m *model.Removal) bool { return byID[m.ID] == nil })
	for _, m := range fresh {
		m.Claim.Old, m.Unplanned = true, true
		m.Claim.Keep = m.Claim.Keep || slices.ContainsFunc(in.Recorded.Holders(m.ID), in.rules().Retains)
	}
	return slices.Concat(approved, fresh)
}

// judgeRemovals settles which objects are deleted, and which are let go.
func judgeRemovals(in Input, changes *model.ChangeSet, ask *model.Questions) error {
	rules, asked := in.rules(), map[model.ObjectID]bool{}
	for _, m := range changes.Removals() {
		if in.Turn != nil && !m.Unplanned {
			continue
		}
		m.Kept = rules.Reason(keep.ForRemoval(m), nil)
		if m.Kept.Applies() {
			continue
		}
		found, answered := in.Observed.Found[m.ID]
		if !answered || in.Observed.Others == nil {
			if !answered && !asked[m.ID] {
				ask.Find, asked[m.ID] = append(ask.Find, m.Claim), true
			}
			ask.Others = in.Observed.Others == nil
			continue
		}
		m.Found = found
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

// isSkippable reports whether an unreachable cluster is only a warning.
func isSkippable(in Input, m *model.Removal) bool {
	oldGeneration := m.Claim.Old && in.Request.Goal != model.Destroy
	return errors.Is(m.Err, cluster.ErrUnreachable) && (oldGeneration || in.Recorded.Resources[m.Resource].SkipUnreachable)
}

func skipWarning(in Input, m *model.Removal) string {
	forget := []string{"state", "forget", m.Resource}
	if m.Claim.Old && slices.ContainsFunc(in.Desired.Resources, func(r *model.DesiredResource) bool { return r.ID == m.Resource }) {
		forget = append(forget, "--old")
	}
	return fmt.Sprintf("objects are skipped and stay recorded, until a later run reaches them or `%s` lets them go: %v", in.Request.Suggest(forget...), m.Err)
}

// refuseEmpty refuses a stack or a resource that has lost all of its objects, which is more often a mistake than meant.
func refuseEmpty(in Input, changes *model.ChangeSet) (refusals []string) {
	if in.Request.AllowEmpty || in.Request.Goal != model.Apply {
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
		if had := len(r.Claims()); had > frame && len(r.Wants()) <= frame {
			refusals = append(refusals, fmt.Sprintf("%s: %s had %d objects, and %s", r.Spec.Source, r.ID, had, override))
		}
	}
	return refusals
}
