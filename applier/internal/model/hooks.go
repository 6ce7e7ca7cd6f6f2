package model

import (
	"slices"

	"github.com/alchemy/alchemy/internal/object"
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

// Runs reports whether the object is a hook of that phase of this install, upgrade or rollback.
func (r *Release) Runs(o *DesiredObject, phase HookPhase) bool {
	if o.Hook == nil {
		return false
	}
	event := "install"
	if r.IsRollback {
		event = "rollback"
	} else if r.IsUpgrade {
		event = "upgrade"
	}
	return slices.Contains(o.Hook.Events, string(phase)+event)
}

// DeletedBy reports whether a hook has the delete policy. None ever applies to a Namespace or a CRD.
func (o *DesiredObject) DeletedBy(policy string) bool {
	return slices.Contains(o.Hook.DeletePolicies, policy) && !o.ID.Is(object.Namespace, object.CRD)
}

// Remakes reports whether the object is a hook that is deleted before it is applied.
func (r *Resource) Remakes(o *DesiredObject) bool {
	return o.Hook != nil && (o.ID.RunsOnce() || (r.HooksAwaited && o.DeletedBy(DeleteBeforeCreation)))
}
