package model

import (
	"errors"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/rollout/predict"
	"github.com/alchemy/alchemy/internal/state"
)

// Action is what happens to a resource or an object.
type Action string

// The actions.
const (
	None     Action = "none"
	Create   Action = "create"
	Adopt    Action = "adopt"
	Update   Action = "update"
	Recreate Action = "recreate"
	Replace  Action = "replace"
	Delete   Action = "delete"
)

// ChangeSet is what a run will do. It is both what is shown and what is carried out.
type ChangeSet struct {
	// Resources are in the plan's order.
	Resources []*ResourceChange
	// RemovedResources are the recorded resources that the plan no longer has, in the order in which they go.
	RemovedResources []*RemovedResource
	// Refusals stop the whole run before its first write.
	Refusals []string
	// Notes and Warnings are about the whole run.
	Notes, Warnings []string
}

// ResourceChange is what happens to one resource of the plan.
type ResourceChange struct {
	Resource
	Objects []*ObjectChange
	Leaving
	// Blockers are the removals, of any resource, that must finish before it is applied.
	Blockers []*Removal
	// HooksLeftOut would overwrite an object that is meant to last. The resource keeps any entry that it has on them.
	HooksLeftOut []ObjectID
	// CloudChanges say which of Cloud are new.
	CloudChanges []CloudChange
	// NewIdentity means that its pods have yet to get their identity.
	NewIdentity bool
}

// RemovedResource is a recorded resource that has left the stack.
type RemovedResource struct {
	ID     string
	Record *state.Resource
	Leaving
	// Hooks has the delete hooks of a chart that is uninstalled.
	Hooks           *ResourceChange
	Notes, Warnings []string
}

// ObjectChange is what happens to one desired object.
type ObjectChange struct {
	*DesiredObject
	Action Action
	Live   *kube.Object
	// Entry is the stack's on this object before the run, by any resource.
	Entry *state.Entry
	// Adopts means that the live object is not yet the stack's, whatever is done with it.
	Adopts bool
	// OthersMasked are the fields that other stacks record as secret.
	OthersMasked []string
	// Inherits means that another stack would delete the object if this one did not record it.
	Inherits bool
	// SharedWith is what an adoption adds to that of state.Entry.
	SharedWith []string
	// Autoscaled means that an autoscaler sets its replicas.
	Autoscaled bool

	Differences []fields.Difference
	// NextSpec is what a workload's spec will be, if a dry run has shown that the workload changes.
	NextSpec map[string]any
	// HasUnknownFields means that a dry run had to leave out fields that the server does not know.
	HasUnknownFields bool
	// Unverified means that the server could not try the object yet.
	Unverified bool
	// Refused is Alchemy's reason not to apply it, and DryRunErr the server's, which may yet pass.
	Refused, DryRunErr error
	// Rerun means that it is recreated because it is a hook or a failed Job, and not for a field that cannot change.
	Rerun bool
	// Restart means that its pods are restarted, although their template stays the same.
	Restart    bool
	Workaround Workaround
	// KeptReplicas is a count that others have set, and that must outlive a SwapStatefulSet.
	KeptReplicas *int64
	// Predecessor is set if the object can be created only once another is deleted.
	Predecessor *Predecessor

	Note    string
	Rollout *Rollout
	// Cascade is what goes with the object when it is recreated or scaled down.
	Cascade []*kube.Object
}

// Rollout is what a change to a workload does to its pods.
type Rollout = predict.Rollout

// CloudChange is one thing outside the cluster that a resource needs.
type CloudChange struct {
	cluster.CloudResource
	Action Action
}

// Action is what the resource's own turn does, apart from what it gives up.
func (r *ResourceChange) Action() Action {
	switch {
	case r.Scope == Whole && !r.exists():
		return Create
	case r.Scope == Whole && r.Replaces():
		return Replace
	case r.Writes() || r.NewAddress:
		return Update
	}
	return None
}

// exists reports whether the resource has ever been more than an intent.
func (r *ResourceChange) exists() bool {
	return r.Record != nil && (r.Record.IsApplied() ||
		slices.ContainsFunc(r.Record.Objects, func(c *state.Entry) bool { return c.UID != "" }) ||
		slices.ContainsFunc(r.Objects, func(o *ObjectChange) bool { return o.Action != Create }))
}

// Prunes are the removals that run when the resource is applied. An old generation goes last,
// and a predecessor just before the object that takes its place.
func (r *ResourceChange) Prunes() []*Removal {
	successors := list.Filter(r.Objects, func(o *ObjectChange) bool { return o.Predecessor != nil })
	return list.Filter(r.Removals, func(m *Removal) bool {
		return !m.Entry.Old && !slices.ContainsFunc(successors, func(o *ObjectChange) bool { return o.Predecessor.ID == m.ID })
	})
}

// Unverified reports whether the server could not yet try one of the objects.
func (r *ResourceChange) Unverified() bool {
	return slices.ContainsFunc(r.Objects, func(o *ObjectChange) bool { return o.Unverified })
}

// Action is Delete unless all that is left of the resource is on a cluster that cannot be reached.
func (d *RemovedResource) Action() Action {
	if len(d.Removals) == 0 || d.Actionable() {
		return Delete
	}
	return None
}

// Removals lists every entry that the run gives up.
func (c *ChangeSet) Removals() []*Removal {
	var all []*Removal
	for _, d := range c.RemovedResources {
		all = append(all, d.Removals...)
	}
	for _, r := range c.Resources {
		all = append(all, r.Removals...)
	}
	return all
}

// Edges maps each resource to those that it follows.
func (c *ChangeSet) Edges() map[string][]string {
	after := make(map[string][]string, len(c.Resources))
	for _, r := range c.Resources {
		after[r.ID] = r.After
	}
	return after
}

// Empty reports whether there is nothing to change.
func (c *ChangeSet) Empty() bool {
	return !slices.ContainsFunc(c.Resources, func(r *ResourceChange) bool { return r.Action() != None || r.Actionable() }) &&
		!slices.ContainsFunc(c.RemovedResources, func(d *RemovedResource) bool { return d.Action() != None })
}

// WritesNothing reports whether there is no change, or each is sure to fail or be skipped.
func (c *ChangeSet) WritesNothing() bool {
	fails, anyFails := map[string]bool{}, false
	for _, r := range c.Resources {
		fails[r.ID] = (r.Writes() && !r.Proceeds()) || slices.ContainsFunc(r.Spec.DependsOn, func(id string) bool { return fails[id] })
		if !fails[r.ID] && r.Action() != None {
			return false
		}
		anyFails = anyFails || fails[r.ID]
	}
	return anyFails || c.Empty()
}

// Refusal is the refusals as an error, or nil if there are none.
func (c *ChangeSet) Refusal() error {
	if len(c.Refusals) == 0 {
		return nil
	}
	return errors.New("refused: " + strings.Join(c.Refusals, "\n"))
}

// Clone returns a copy that a later stage may add to. It shares the bodies and the live objects.
func (c *ChangeSet) Clone() *ChangeSet {
	clone := &ChangeSet{Resources: copies(c.Resources), RemovedResources: copies(c.RemovedResources), Refusals: slices.Clone(c.Refusals), Notes: c.Notes, Warnings: c.Warnings}
	for _, r := range clone.Resources {
		r.Objects, r.Removals = copies(r.Objects), copies(r.Removals)
	}
	for _, d := range clone.RemovedResources {
		d.Removals = copies(d.Removals)
	}
	return clone
}

func copies[T any](values []*T) []*T {
	return list.Map(values, func(value *T) *T { return new(*value) })
}
