package model

import (
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// Leaving is what one resource gives up.
type Leaving struct {
	Removals []*Removal
	// CloudRemovals are in the order in which they go.
	CloudRemovals []CloudRemoval
}

// Actionable reports whether any of it can be done now.
func (l Leaving) Actionable() bool {
	return len(l.CloudRemovals) > 0 || slices.ContainsFunc(l.Removals, func(m *Removal) bool { return !m.Skipped && !m.IsDeferred() })
}

// Removal is an entry that a resource gives up. Its object is deleted unless there is a reason to keep it.
type Removal struct {
	ID       ObjectID
	Resource string
	Entry    state.Entry
	// Found is zero if the record alone gave a reason to keep the object.
	Found
	Kept KeepReason
	// Skipped means that its cluster cannot be reached and that this is only a warning. The entry then stays.
	Skipped bool
	// Unplanned means that it came up when its resource was planned again.
	Unplanned bool
	// First means that it goes before anything is applied, since it may stand in the way.
	First bool
	// Cascade is what goes with it.
	Cascade []*kube.Object
	// TakenBy names the Namespace or the CRD with which the object is deleted, although there is a reason to keep it.
	TakenBy       string
	Note, Warning string
}

// IsDeferred reports whether the entry stays until no pod uses the object. Until then it is no change.
func (m *Removal) IsDeferred() bool { return m.Kept.Cause == InUse }

// Deletes reports whether an object will really go.
func (m *Removal) Deletes() bool { return m.Err == nil && !m.Kept.Applies() && m.Live != nil }

// CloudRemoval is an entry for something outside the cluster that a resource gives up.
type CloudRemoval struct {
	state.CloudEntry
	// Kept means that it is retained, or that some resource still needs it.
	Kept bool
}

// InDeleteOrder groups removals in the reverse of the kind order.
// So custom resources go while their controller still runs, and has the permissions to finalize them.
func InDeleteOrder(removals []*Removal) [][]*Removal {
	return list.ByLevel(removals, func(m *Removal) int { return -object.Level(m.ID.GroupKind()) })
}

// KeepCause is a kind of reason not to delete.
type KeepCause int

// The causes. The zero value is none.
const (
	StillWanted KeepCause = iota + 1
	Retained
	BuiltIn
	HoldsState
	NeverAdopted
	SomeoneElses
	HeldElsewhere
	MayBeHeldElsewhere
	ClusterGone
	OutlivesRollback
	Borrowed
	Needed
	InUse
	HoldsPassword
)

// KeepReason is why an object is not deleted.
type KeepReason struct {
	Cause KeepCause
	// By is the resource, the stack, the cluster, the kind or the object that the cause is about, if any.
	By string
}

// Applies reports whether there is a reason.
func (r KeepReason) Applies() bool { return r.Cause != 0 }

func (r KeepReason) String() string {
	switch r.Cause {
	case StillWanted, HeldElsewhere:
		return "kept: " + r.By + " has it"
	case MayBeHeldElsewhere:
		return "kept: a stack whose state cannot be read may have it"
	case Retained:
		if r.By != "" {
			return "kept: it is retained by " + r.By
		}
		return "kept: it is retained"
	case BuiltIn:
		return "kept: it is built into the cluster"
	case HoldsState:
		return "kept: it holds the state"
	case NeverAdopted:
		return "kept: its adoption was never applied"
	case SomeoneElses:
		return "left: someone else has since created it under the same name"
	case OutlivesRollback:
		return "kept: a rollback deletes no " + r.By
	case Borrowed:
		return "kept: it existed before the chart that needed it"
	case Needed:
		return "kept: deleting it would take " + r.By + ", which stays"
	case InUse:
		return "kept until no pod or pod template uses it, as " + r.By + " does; the end of a wait, or a later apply, then deletes it"
	case HoldsPassword:
		return "kept: the data in " + r.By + " may need its generated values"
	case ClusterGone:
		return "cluster " + r.By + " is gone"
	}
	return ""
}

// NoRecreate explains, for a message, why the object is not deleted and created again.
func (r KeepReason) NoRecreate() string {
	why := "the object is built into the cluster"
	switch {
	case r.Cause == Retained && r.By != "":
		why = "the object is retained by " + r.By
	case r.Cause == Retained:
		why = "the object is retained"
	case r.Cause == HoldsState:
		why = "the object holds the state"
	case r.By != "":
		why = r.By + " has the object too"
	}
	return why + ", so it is never recreated"
}
