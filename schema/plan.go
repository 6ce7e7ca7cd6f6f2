// Package schema holds Alchemy's contracts: the CUE definition of a stack, and
// the plan that the compiler hands to the applier.
package schema

import (
	"encoding/json"
	"fmt"
)

// The formats of a saved plan. A plan has the oldest one that can hold it, so that older releases
// read what they can and refuse the rest.
const (
	// BasePlanVersion is the format of a plan with no policies, no health or ignore rules, and no values from live objects.
	BasePlanVersion = 1
	// PlanVersion is the newest format that this release reads and writes.
	PlanVersion = 2
)

// Plan is a compiled stack. It survives a trip through JSON.
type Plan struct {
	Version int `json:"version"`
	Stack
	// Secrets are the files that ${secret.NAME} is looked up in. A later one wins.
	Secrets []SecretFile `json:"secrets,omitempty"`
	// Params are the stage's, for the history. They are already filled in.
	Params map[string]json.RawMessage `json:"params,omitempty"`
	// History is how many revisions are kept. Nil means DefaultHistory.
	History *int `json:"history,omitempty"`
	// Refresh has every plan and apply compare the unchanged resources with the cluster too.
	Refresh bool `json:"refresh,omitempty"`
	// Resources are in an order in which each follows those in its DependsOn.
	Resources []Resource `json:"resources"`
	// Policies are the rules that every object must meet before it is sent.
	Policies []Policy `json:"policies,omitempty"`
	// CheckPolicies evaluates Policies. compiler.Compile and compiler.ReadPlan set it if there are any.
	CheckPolicies PolicyCheck `json:"-"`
}

// DefaultHistory is how many revisions are kept unless the stack says.
const DefaultHistory = 10

// RevisionsKept is History, or its default.
func (p *Plan) RevisionsKept() int {
	if p.History == nil {
		return DefaultHistory
	}
	return max(*p.History, 0)
}

// Stack names one deployment of a stack and says where its state is.
type Stack struct {
	Name  string `json:"stack"`
	Stage string `json:"stage"`
	// Dir is the stack's folder as the user gave it. Relative paths start there.
	Dir     string        `json:"dir,omitempty"`
	Cluster Connection    `json:"cluster"`
	State   StateLocation `json:"state"`
	// Retained is nil if the file retains no resource that the plan leaves out.
	Retained *Retained `json:"retained,omitempty"`
	// Protected is the same for protect.
	Protected *Retained `json:"protected,omitempty"`
	// Staged means that the file lists other stages, which may record the same objects.
	Staged bool `json:"staged,omitempty"`
}

// Retained names the resources that the file marks with retain, and that are not enabled or were not compiled.
type Retained struct {
	// IDs may hold a pattern such as pay-*, for the parts of a resource of a user's kind.
	IDs []string `json:"ids"`
}

// StateLocation is where the state Secret lives.
type StateLocation struct {
	Namespace string     `json:"namespace"`
	Cluster   Connection `json:"cluster"`
}

// Resource is one entry of a stack, expanded into what the applier needs.
type Resource struct {
	ID string `json:"id"`
	// Kind is only ever shown: the applier does not switch on it.
	Kind    string     `json:"kind"`
	Source  Position   `json:"source"`
	Cluster Connection `json:"cluster"`
	// Namespace goes to the namespaced objects that name none.
	Namespace string `json:"namespace"`
	// Identity, with the cluster, tells an update from a replacement.
	Identity string `json:"identity"`
	// DependsOn holds the written edges, references included, sorted.
	DependsOn []string `json:"dependsOn,omitempty"`
	// Fingerprint covers all that the resource means, with late values as
	// written. It leaves out the id, positions, paths and the route to the cluster.
	Fingerprint string `json:"fingerprint"`
	Wait        *Wait  `json:"wait,omitempty"`
	Retain      bool   `json:"retain,omitempty"`
	Protect     bool   `json:"protect,omitempty"`
	// Health has the resource's own rules and then the stack's. The first one that targets an object counts.
	Health []HealthRule `json:"health,omitempty"`
	// Ignore has the resource's own rules and then the stack's. All that target an object count.
	Ignore []IgnoreRule `json:"ignore,omitempty"`
	// PartOf holds the ids of the resources, of users' own kinds, that this one is a part of.
	PartOf []string `json:"partOf,omitempty"`
	// Exempt holds the policy rules that are waived for it.
	Exempt []string `json:"exempt,omitempty"`
	// SkipUnreachable lets destroy pass over the objects when their cluster does not answer.
	SkipUnreachable bool `json:"skipUnreachable,omitempty"`

	Objects  []Object          `json:"objects,omitempty"`
	Chart    *Chart            `json:"chart,omitempty"`
	Workload *Workload         `json:"workload,omitempty"`
	Reads    *OtherStack       `json:"reads,omitempty"`
	Existing *Existing         `json:"existing,omitempty"`
	Outputs  map[string]Output `json:"outputs,omitempty"`
	// Encrypted are the SOPS files among its values files and manifests.
	Encrypted []SecretFile `json:"encrypted,omitempty"`
	// AllowCiphertext lets its objects have SOPS ciphertext as a value.
	AllowCiphertext bool `json:"allowCiphertext,omitempty"`
}

// OutputsID is the id of the resource that has the stack's own outputs. It has no objects.
const OutputsID = "stack"

// Existing is an object that is read and never written. It is in the resource's namespace, if its kind has one.
type Existing struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// OtherStack is a stack whose outputs are read, from its state on the resource's cluster.
type OtherStack struct {
	Name           string `json:"stack"`
	Stage          string `json:"stage"`
	StateNamespace string `json:"stateNamespace"`
}

// Wait holds a resource's dependents back until it is ready.
type Wait struct {
	// Condition is one that custom resources must show, as well as being ready.
	Condition string `json:"condition,omitempty"`
}

// Object is one Kubernetes object.
type Object struct {
	// Body has each late value as written. Numbers are int64 or float64.
	Body       map[string]any `json:"body"`
	LateValues []LateValue    `json:"holes,omitempty"`
	Source     Position       `json:"source"`
	// Disposable objects are recreated without asking when an immutable field changes.
	Disposable bool `json:"disposable,omitempty"`
	// Container names the container that a live object must have to be adopted.
	Container string `json:"container,omitempty"`
}

// Output is a value that a resource offers: Value if it is known early, else Parts.
type Output struct {
	Value json.RawMessage `json:"value,omitempty"`
	Parts []Part          `json:"parts,omitempty"`
}

// Position is a place in a user's file. Line and Column start at 1, and 0 means unknown.
type Position struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}
