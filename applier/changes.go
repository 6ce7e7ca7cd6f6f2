package applier

import (
	"encoding/json"
	"slices"
)

// Changes is what a run would do. Secrets in it are masked.
type Changes struct {
	Stack string `json:"stack"`
	Stage string `json:"stage"`
	// Digest stands for these changes in Options.Expect.
	Digest string `json:"digest"`
	// RollbackTo is the revision that a rollback goes to.
	RollbackTo int `json:"rollbackTo,omitempty"`
	// Resources are in apply order, the unchanged ones too, followed by those that leave.
	Resources []ResourceChange `json:"resources"`
	// Refusals stop the whole run before its first write. Each names the flag that overrides it.
	Refusals []string `json:"refusals,omitempty"`
	// Notes and Warnings are about the whole run. A warning, here or on a resource, is shown among what can hurt.
	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	// appliedDigest is that of the last apply that succeeded.
	appliedDigest string
}

// Meets reports whether Options.Expect lets the changes through: they have that digest,
// or none is left and the last successful apply had it, so that a finished job can be run again.
func (c *Changes) Meets(expected string) bool {
	return expected == "" || expected == c.Digest || (expected == c.appliedDigest && c.Empty())
}

// Empty reports whether there is nothing to change.
func (c *Changes) Empty() bool {
	return !slices.ContainsFunc(c.Resources, func(r ResourceChange) bool { return r.Action != None })
}

// Action is what happens to a resource or an object.
type Action string

// A resource is never adopted or recreated, and an object is never replaced.
const (
	None     Action = "none"
	Create   Action = "create"
	Adopt    Action = "adopt"
	Update   Action = "update"
	Recreate Action = "recreate"
	Replace  Action = "replace"
	Delete   Action = "delete"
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
	Action Action        `json:"action"`
	Fields []FieldChange `json:"fields,omitempty"`
	// Body is what a creation sends.
	Body json.RawMessage `json:"body,omitempty"`
	// Grants are the permissions that a role or a binding gives, and did not give before.
	Grants []string `json:"grants,omitempty"`
	// Unverified means that the server could not try the object yet.
	Unverified bool `json:"unverified,omitempty"`
	// Note gives the reason where the action alone does not, such as why an object is orphaned.
	Note    string   `json:"note,omitempty"`
	Rollout *Rollout `json:"rollout,omitempty"`
	// Cascade lists what the deletion takes with it.
	Cascade []ObjectRef `json:"cascade,omitempty"`
}

// FieldChange is one field's value before and after. A side is absent where the field is.
type FieldChange struct {
	// Path is such as spec.template.spec.containers[web].image.
	Path   string          `json:"path"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	// Manager is, in drift, the field manager that made the change.
	Manager string `json:"manager,omitempty"`
}

// Rollout is what a change to a workload does to its pods.
type Rollout struct {
	// Effect is scale, rollout, rollback or none.
	Effect string `json:"effect"`
	// MaxPods and MinAvailable bound a rollout or a rollback.
	MaxPods      *int `json:"maxPods,omitempty"`
	MinAvailable *int `json:"minAvailable,omitempty"`
	// Revision is the one that a rollback raises again.
	Revision int64 `json:"revision,omitempty"`
	Paused   bool  `json:"paused,omitempty"`
	// Causes are the template's fields that change.
	Causes []string `json:"causes,omitempty"`
	// Downtime is why no pod will be available for a while, if that is so.
	Downtime string `json:"downtime,omitempty"`
	// Summary says it all in a sentence.
	Summary string `json:"summary"`
}

// CloudChange is what happens to one thing outside the cluster.
type CloudChange struct {
	Type   string `json:"type"`
	Name   string `json:"name"`
	Action Action `json:"action"`
}
