package model

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Scope is how much of a resource a run writes.
type Scope int

// The scopes.
const (
	// Unselected resources are outside --only, and are not even connected to.
	Unselected Scope = iota
	// Unchanged resources are as they were last applied. Their objects come from the state.
	Unchanged
	// Partial resources are unchanged, but some objects are sent again: a failed Job, or one that has drifted.
	Partial
	// Whole resources are applied in full.
	Whole
)

// Resource is one resource of the plan, with what a run has learnt of it apart from its objects.
type Resource struct {
	ID   string
	Spec *schema.Resource
	// Record is the resource's in the state before the run, or nil.
	Record  *state.Resource
	Cluster Target
	Scope   Scope
	// Fingerprint covers the spec and its late values. It is empty while one is unknown.
	Fingerprint string
	// Secrets names each ${secret.NAME} that it uses.
	Secrets []string
	// LacksSecrets means that a secret that it needs cannot be had, so what it will change is not known.
	LacksSecrets bool
	// NewValues means that its late values have changed since it was applied, so drift leaves out the fields that depend on them.
	NewValues bool
	// Imported has the name and the value of each output that it has read from another stack, or takes from a live object.
	Imported []string

	// Pending means that its objects are not known yet.
	Pending bool
	// Tentative resources are planned again when their turn comes.
	Tentative bool
	// Refused is why the resource will fail without a write.
	Refused error
	// Awaited resources are done only when they are ready.
	Awaited bool
	// KeepsProtection means that its spec is an earlier one, which takes neither protect nor retain off.
	KeepsProtection bool
	// Recompare means that the stack has changed something that its chart looks up, so the chart is rendered to see if that matters.
	Recompare bool
	// Outdated means that its chart renders other objects than it last applied, or may, though its spec is the same.
	Outdated bool
	// Rerecord means that its chart rendered the same objects from other inputs. Record has those, and is to be saved.
	Rerecord bool
	// ReadsFrom are the resources that change something that its chart looks up or tests for.
	ReadsFrom []string
	// FollowsChange means that a resource that it follows, at any remove, is still to be written.
	FollowsChange bool
	// NewAddress means that a load balancer got its address, or another one, after the resource was applied.
	NewAddress bool

	// After has its edges, inferred ones too.
	After []string
	// Early has the Namespaces and CRDs that it needs from resources that it cannot follow.
	Early []object.Declared
	// IdleHooks are hooks of another event. They are still wanted, but are not applied this time.
	IdleHooks []ObjectID
	Left      []LeftObject

	Release *Release
	Image   *Image
	Cloud   []cluster.CloudResource
	// HelmRecorded means that Helm has a record of its release too.
	HelmRecorded bool

	Notes, Warnings []string
}

// Target is the cluster that a resource goes to.
type Target struct {
	// Label names it in the state.
	Label        string
	UID, Account string
	// Sandbox clusters run no pods and hand out no addresses.
	Sandbox bool
}

// Release is how a resource's chart was rendered.
type Release struct {
	IsUpgrade bool
	Revision  int
	Event     HookEvent
	// DeleteHooks means that it has hooks for an uninstall.
	DeleteHooks bool
	// SecretNamespaces has the namespace of each Secret that it renders, the hooks of every event included.
	SecretNamespaces []string
	// HelmHidden means that the user may not list Helm's records, so that it is rendered as an install.
	HelmHidden bool
	// HelmObjects are the objects of the release that Helm installed, if there is one.
	HelmObjects []object.Key
	Notes       string
	// Render is the record of this render, and Causes names the inputs that differ from the last one's.
	Render *state.Render
	Causes []string
	// SameObjects means that it renders what is deployed, so no hook runs and generated values stay.
	SameObjects bool
	// Rotates means that its passwords are generated anew.
	Rotates bool
	// Kept are the objects that it left out only because it found that they exist.
	Kept []ObjectID
	// MayChange means that the render when it is applied may give other objects.
	MayChange bool
}

// Image is a resource's built image.
type Image struct {
	Source      schema.ImageSource
	Fingerprint string
	// Reference is empty if no earlier run has built this source for this registry.
	Reference string
}

// MayMakeObjects is false for the stack's outputs, and for a resource that only reads: another stack's outputs, or an object.
func (r *Resource) MayMakeObjects() bool {
	return r.ID != schema.OutputsID && r.Spec.Reads == nil && r.Spec.Existing == nil
}

// IgnoreRules are the spec's. An earlier spec does not take back a field that has been left to a controller since.
func (r *Resource) IgnoreRules() []schema.IgnoreRule {
	if !r.KeepsProtection || r.Record == nil {
		return r.Spec.Ignore
	}
	return slices.Concat(r.Spec.Ignore, list.Filter(r.Record.Ignore, func(rule schema.IgnoreRule) bool {
		return !slices.ContainsFunc(r.Spec.Ignore, func(own schema.IgnoreRule) bool { return reflect.DeepEqual(own, rule) })
	}))
}

// IsSelected reports whether --only lets the resource through.
func (r *Resource) IsSelected() bool { return r.Scope != Unselected }

// Writes reports whether the run writes any of the resource.
func (r *Resource) Writes() bool { return r.Scope >= Partial }

// Proceeds reports whether the resource writes, and is not already known to fail.
func (r *Resource) Proceeds() bool { return r.Writes() && (r.Refused == nil || r.Tentative) }

// Changed reports whether the resource differs from what was last applied in full.
func (r *Resource) Changed() bool {
	return !r.Record.IsApplied() || r.Outdated || r.Fingerprint == "" || r.Record.Fingerprint != r.Fingerprint || r.Replaces() ||
		r.DropsProtect() || r.DropsRetain()
}

// DropsProtect reports whether applying the resource ends a protection that its record has.
func (r *Resource) DropsProtect() bool {
	return r.Record != nil && r.Record.Protect && !r.Spec.Protect && !r.KeepsProtection
}

// DropsRetain is the same for a retention that its fingerprint does not show.
func (r *Resource) DropsRetain() bool {
	return r.Record != nil && r.Record.ExtraKeep && !r.Spec.Retain && !r.KeepsProtection
}

// Replaces reports whether the resource's identity has changed, so that it gets a new generation.
func (r *Resource) Replaces() bool {
	return r.Record != nil && (r.Record.Identity != r.Spec.Identity || r.Record.Cluster != r.Cluster.Label)
}

// WasUnready reports whether the resource's last wait has yet to pass. A replacement owes nothing for what it replaces.
func (r *Resource) WasUnready() bool { return r.Record != nil && r.Record.Unready && !r.Replaces() }

// AwaitedAgain reports whether the resource is awaited even if it is unchanged, because its last wait did not pass.
func (r *Resource) AwaitedAgain() bool { return r.Awaited && r.WasUnready() }

// HelmSelector selects Helm's own records of the resource's release.
func (r *Resource) HelmSelector() string { return chart.HelmRecords(r.Spec.Chart.ReleaseName) }

// WarnOfHelmRecord notes that Helm has a record of the release. The text names no release, so that a plan shows it once for all of them.
func (r *Resource) WarnOfHelmRecord(situation string) {
	r.HelmRecorded = true
	r.Warn("%s. Until Helm's record is deleted, `helm uninstall` would delete the objects. The apply ends with the command that deletes the record", situation)
}

// NeedsBuild reports whether the run builds an image for the resource.
func (r *Resource) NeedsBuild() bool {
	return r.Scope == Whole && r.Image != nil && r.Image.Reference == ""
}

// Entries lists the recorded entries for what the resource declared last.
func (r *Resource) Entries() []*state.Entry {
	if r.Record == nil {
		return nil
	}
	return list.Filter(r.Record.Objects, func(entry *state.Entry) bool { return !entry.Old })
}

// Workload is the resource's request to the cloud.
func (r *Resource) Workload(stack schema.Stack) cluster.Workload {
	return cluster.Workload{
		Owner: cluster.Owner{Stack: stack.Name, Stage: stack.Stage},
		ID:    r.ID, Namespace: r.Spec.Namespace, Name: r.Spec.Workload.Name,
		WantsRepository: r.Spec.Workload.Image != nil && r.Spec.Cluster.Registry == "", Identity: r.Spec.Workload.Identity,
	}
}

// Offers lists the parts of the resource's outputs that come from its own objects.
func (r *Resource) Offers(kind schema.PartKind) []schema.Part {
	var parts []schema.Part
	for _, output := range r.Spec.Outputs {
		parts = append(parts, list.Filter(output.Parts, func(p schema.Part) bool { return p.Kind == kind && p.Resource == r.ID })...)
	}
	return parts
}

// ServiceOf is the Service whose address a part stands for.
func (r *Resource) ServiceOf(part schema.Part) ObjectID {
	key := object.KeyOf(r.Spec.Objects[part.Object].Body)
	key.Namespace = cmp.Or(key.Namespace, r.Spec.Namespace)
	return ObjectID{r.Cluster.Label, key}
}

// Note adds a note. It is for the stage that is making the value.
func (r *Resource) Note(format string, args ...any) {
	r.Notes = list.AppendOnce(r.Notes, fmt.Sprintf(format, args...))
}

// Warn adds a warning. It is for the stage that is making the value.
func (r *Resource) Warn(format string, args ...any) {
	r.Warnings = list.AppendOnce(r.Warnings, fmt.Sprintf(format, args...))
}

// Wrap gives an error the resource's place in the user's file.
func (r *Resource) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s: %w", r.Spec.Source, r.ID, err)
}
