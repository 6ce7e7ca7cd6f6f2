package model

import (
	"cmp"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// HookPhase is when a hook runs: before or after the chart's other objects.
type HookPhase string

// The phases, as Helm's events start.
const (
	BeforeMain HookPhase = "pre-"
	AfterMain  HookPhase = "post-"
)

// Helm's delete policies.
const (
	DeleteBeforeCreation = "before-hook-creation"
	DeleteOnSuccess      = "hook-succeeded"
	DeleteOnFailure      = "hook-failed"
)

// HookEvent is what a chart's hooks are run for. The zero value is an install or an upgrade.
type HookEvent string

// The other events, as Helm's names for them end.
const (
	OnRollback HookEvent = "rollback"
	OnDelete   HookEvent = "delete"
	OnTest     HookEvent = "test"
)

// EventOf is Helm's name for a phase of what is done to the release. A test has only the first.
func (r *Release) EventOf(phase HookPhase) string {
	switch {
	case r.Event == OnTest && phase == BeforeMain:
		return string(OnTest)
	case r.Event != "":
		return string(phase) + string(r.Event)
	case r.IsUpgrade:
		return string(phase) + "upgrade"
	}
	return string(phase) + "install"
}

// Runs reports whether the object is a hook of that phase.
func (r *Release) Runs(o *DesiredObject, phase HookPhase) bool {
	return o.Hook != nil && slices.Contains(o.Hook.Events, r.EventOf(phase))
}

// IsIdle reports whether the object is a hook that does not run this time.
func (r *Release) IsIdle(o *DesiredObject) bool {
	return o.Hook != nil && !r.Runs(o, BeforeMain) && !r.Runs(o, AfterMain)
}

// OutlivesRender reports whether an object stays when its release no longer renders it, as a hook does with Helm.
// Jobs and pods hold nothing, and are pruned.
func OutlivesRender(id ObjectID, isHook bool) bool { return isHook && !id.RunsOnce() }

// HookRerun is a plan's note on a hook that is recreated.
const HookRerun = "a hook is made anew"

// HooksOf lists a phase's hooks in Helm's order.
func (r *ResourceChange) HooksOf(phase HookPhase) []*ObjectChange {
	hooks := list.Filter(r.Objects, func(o *ObjectChange) bool { return r.Release.Runs(o.DesiredObject, phase) })
	slices.SortFunc(hooks, func(a, b *ObjectChange) int { return cmp.Compare(a.Hook.Order, b.Hook.Order) })
	return hooks
}

// MayHaveDeleteHooks is also true for a chart whose record is too old to tell.
func (d *RemovedResource) MayHaveDeleteHooks() bool {
	return d.Record.Release != nil && (d.Record.Release.DeleteHooks || d.Record.LastRender() == nil)
}

// DeletedBy reports whether a hook has the delete policy. None ever applies to a Namespace or a CRD.
func (o *DesiredObject) DeletedBy(policy string) bool {
	return slices.Contains(o.Hook.DeletePolicies, policy) && !o.ID.Is(object.Namespace, object.CRD)
}

// IsRecreatedHook reports whether the object is a hook that is deleted before it is applied.
func (o *DesiredObject) IsRecreatedHook() bool {
	// A Secret that holds a password is updated in place, or a run that is killed in between would lose it.
	if o.HoldsPassword {
		return false
	}
	return o.Hook != nil && (o.ID.RunsOnce() || o.DeletedBy(DeleteBeforeCreation))
}

// UnsentHooks lists the hooks that are idle or left out, and that the resource does not also render in another way.
func (r *ResourceChange) UnsentHooks() []ObjectID {
	return slices.DeleteFunc(slices.Concat(r.IdleHooks, r.HooksLeftOut), func(id ObjectID) bool {
		return slices.ContainsFunc(r.Objects, func(o *ObjectChange) bool { return o.ID == id }) ||
			slices.ContainsFunc(r.Left, func(o LeftObject) bool { return o.ID == id })
	})
}
