package applier

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
)

// Changes is what a run would do. Secrets in it are masked.
type Changes struct {
	Stack string `json:"stack"`
	Stage string `json:"stage"`
	// Digest identifies these changes for Options.Expect.
	Digest string `json:"digest"`
	// RollbackTo is the revision that a rollback goes to.
	RollbackTo int `json:"rollbackTo,omitempty"`
	// Resources are in apply order, the unchanged ones too, followed by those that are removed.
	Resources []ResourceChange `json:"resources"`
	// Refusals stop the whole run before its first write. Each names the flag that overrides it.
	Refusals []string `json:"refusals,omitempty"`
	// Notes and Warnings are about the whole run. A warning, here or on a resource, is shown among what can hurt.
	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	// appliedDigest is that of the last apply that succeeded.
	appliedDigest string
	// forced means that Options.Force or Rotate is in effect.
	forced bool
}

// Meets reports whether Options.Expect lets the changes through: they have that digest,
// or none is left and the last successful apply had it, so that a finished job can be run again.
func (c *Changes) Meets(expected string) bool {
	return expected == "" || expected == c.Digest || (expected == c.appliedDigest && c.Empty())
}

// Check returns the first reason why these changes would be refused or would fail, or nil.
// command, such as "apply", is for the message.
func (c *Changes) Check(command string) error {
	if len(c.Refusals) > 0 {
		return fmt.Errorf("%s would refuse these changes: %s", command, c.Refusals[0])
	}
	for _, r := range c.Resources {
		if r.Error != "" {
			return fmt.Errorf("%s would fail: %s", r.ID, r.Error)
		}
	}
	return nil
}

// Empty reports whether there is nothing to change.
func (c *Changes) Empty() bool {
	return !slices.ContainsFunc(c.Resources, func(r ResourceChange) bool { return r.Action != None })
}

// Action is what happens to a resource or an object.
type Action = model.Action

// A resource is never adopted or recreated, and an object is never replaced.
const (
	None     = model.None
	Create   = model.Create
	Adopt    = model.Adopt
	Update   = model.Update
	Recreate = model.Recreate
	Replace  = model.Replace
	Delete   = model.Delete
)

// ResourceChange is what happens to one resource.
type ResourceChange struct {
	ID     string `json:"id"`
	Kind   string `json:"kind"`
	Action Action `json:"action"`
	// Cluster names where it goes, if the stack has several.
	Cluster string `json:"cluster,omitempty"`
	// Pending means that its objects are known only after those it depends on are applied.
	Pending bool           `json:"pending,omitempty"`
	Objects []ObjectChange `json:"objects"`
	Cloud   []CloudChange  `json:"cloud,omitempty"`
	// Causes names the inputs of a chart that differ from those of its last apply: chart, values, late values, patches, settings or lookups.
	Causes []string `json:"causes,omitempty"`
	// Build names the image source that will be built.
	Build    string   `json:"build,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Error is why this resource will fail. The others can still be applied.
	Error string `json:"error,omitempty"`
}

// ObjectRef names an object.
type ObjectRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func (r ObjectRef) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// ObjectChange is what happens to one object.
type ObjectChange struct {
	ObjectRef
	Action Action `json:"action"`
	// Cluster names the cluster of an object that is deleted, recreated or given up, if the stack has several.
	// It differs from its resource's when that has moved.
	Cluster string `json:"cluster,omitempty"`
	// Kept means that the resource gives the object up without deleting it. Note says why.
	Kept   bool          `json:"kept,omitempty"`
	Fields []FieldChange `json:"fields,omitempty"`
	// Body is what a creation sends.
	Body json.RawMessage `json:"body,omitempty"`
	// Grants are the permissions that a role or a binding gives, and did not give before.
	Grants []string `json:"grants,omitempty"`
	// Unverified means that a dry run of the object is not possible yet.
	Unverified bool `json:"unverified,omitempty"`
	// Note gives the reason where the action alone does not, such as why an object is orphaned.
	Note    string   `json:"note,omitempty"`
	Rollout *Rollout `json:"rollout,omitempty"`
	// Cascade lists the objects that are deleted along with it.
	Cascade []ObjectRef `json:"cascade,omitempty"`
}

// FieldChange is one field's value before and after. A side is absent where the field is.
type FieldChange struct {
	// Path is such as spec.template.spec.containers[web].image.
	Path   string          `json:"path"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	// Manager is the field manager that set the live value, if that is not Alchemy.
	Manager string `json:"manager,omitempty"`
}

// Rollout is what a change to a workload does to its pods. Its Effect is scale, rollout, rollback
// or none, and its Summary describes that in one sentence.
type Rollout = model.Rollout

// CloudChange is what happens to one thing outside the cluster.
type CloudChange struct {
	Type   string `json:"type"`
	Name   string `json:"name"`
	Action Action `json:"action"`
}
