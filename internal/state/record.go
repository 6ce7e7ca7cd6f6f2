// Package state keeps the record of what a stack has deployed, in Secrets, behind a Lease.
package state

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// Version is the format of the states that this release writes.
const Version = 3

// State is the record of one stack in one stage. It holds no object bodies, secret values or credentials.
type State struct {
	Version int    `json:"version"`
	Stack   string `json:"stack"`
	Stage   string `json:"stage"`
	Keys
	// AppliedDigest is the digest of the changes of the last apply that succeeded, followed by its --force and --rotate flags.
	AppliedDigest string `json:"appliedDigest,omitempty"`
	// Home is the cluster that held the state when it was saved. FormerHomes are those that it was copied from, and earlier addresses.
	Home        Cluster   `json:"home,omitzero"`
	FormerHomes []Cluster `json:"formerHomes,omitempty"`
	// SecretUID is that of the Secret that the state was saved in. Restored is set when it is read from another.
	SecretUID string   `json:"secretUID,omitempty"`
	Restored  *Restore `json:"-"`
	// NamespaceUID is that of the Namespace that holds the state, if a run created it for that.
	NamespaceUID string `json:"namespaceUID,omitempty"`
	// MovedFrom names the states, as NAMESPACE/NAME, that records were moved here from.
	MovedFrom []string `json:"movedFrom,omitempty"`
	// Clusters are named by labels that mean nothing outside this state.
	Clusters  map[string]Cluster   `json:"clusters"`
	Resources map[string]*Resource `json:"resources"`
	// History is zero in a state of format 1.
	History History `json:"history,omitzero"`
}

// New returns the state of a stack that has deployed nothing yet.
func New(stack, stage string) *State {
	return &State{
		Version: Version, Stack: stack, Stage: stage, Keys: Keys{Key: DigestKey(rand.Text())},
		Clusters: map[string]Cluster{}, Resources: map[string]*Resource{},
	}
}

// IDs lists the recorded resources, sorted.
func (s *State) IDs() []string { return slices.Sorted(maps.Keys(s.Resources)) }

// Resource finds a resource's record, or says which there are.
func (s *State) Resource(id string) (*Resource, error) {
	if s.Resources[id] == nil {
		return nil, fmt.Errorf("stack %s records no resource %q; it has: %s", s.Stack, id, strings.Join(s.IDs(), ", "))
	}
	return s.Resources[id], nil
}

// Cluster is a cluster's identity and the route by which it was last reached.
type Cluster struct {
	// UID is that of the kube-system Namespace, where the user may read it.
	UID        string            `json:"uid,omitempty"`
	CAHash     string            `json:"caHash,omitempty"`
	Server     string            `json:"server"`
	Account    string            `json:"account,omitempty"`
	Name       string            `json:"name"`
	Connection schema.Connection `json:"connection"`
	// Dir is where the connection's kubeconfig was found, if its path is relative.
	Dir string `json:"dir,omitempty"`
}

// Same reports whether two records are of one cluster.
func (c Cluster) Same(other Cluster) bool {
	if c.UID != "" && other.UID != "" {
		return c.UID == other.UID
	}
	return c.CAHash == other.CAHash && c.Server == other.Server
}

// NameAmong is a cluster's name, with its address if another of the clusters has that name too.
func NameAmong(clusters map[string]Cluster, label string) string {
	own := clusters[label]
	for _, other := range clusters {
		if other.Name == own.Name && !other.Same(own) {
			return own.Name + " (" + own.Server + ")"
		}
	}
	return own.Name
}

// Resource is the record of one resource.
type Resource struct {
	Kind      string   `json:"kind"`
	Identity  string   `json:"identity"`
	Cluster   string   `json:"cluster"`
	DependsOn []string `json:"dependsOn,omitempty"`
	// Fingerprint covers the spec and the late values that were last applied in full.
	Fingerprint string `json:"fingerprint,omitempty"`
	// StoredFingerprint is that of the spec in DataRef, if a later one has since rendered the same objects.
	StoredFingerprint string `json:"storedFingerprint,omitempty"`
	// Reapply says why the resource must be applied again even if its fingerprint is the same.
	Reapply         Reason `json:"reapply,omitempty"`
	SkipUnreachable bool   `json:"skipUnreachable,omitempty"`
	// Protect refuses any run that would delete or recreate its objects.
	Protect bool `json:"protect,omitempty"`
	// ExtraKeep means that an entry is kept although the applied spec does not retain it, as after a rollback.
	ExtraKeep bool `json:"extraKeep,omitempty"`
	// Unready is set from the start of a wait until one passes.
	Unready bool                       `json:"unready,omitempty"`
	Outputs map[string]json.RawMessage `json:"outputs,omitempty"`
	// Health has the rules as last applied, for the commands that read only the state.
	Health []schema.HealthRule `json:"health,omitempty"`
	// Ignore has its rules, so that a rollback to a revision from before them still keeps to them.
	Ignore []schema.IgnoreRule `json:"ignore,omitempty"`
	// NewIdentity is set from before a workload is given an identity until its pods are created with it.
	NewIdentity bool `json:"newIdentity,omitempty"`
	// Secrets names the environment variables that have ever gone into the objects.
	Secrets []string `json:"secrets,omitempty"`
	Release *Release `json:"release,omitempty"`
	Image   *Image   `json:"image,omitempty"`
	// DataRef is where the history has the resource. See AppliedDataRef.
	DataRef *DataRef     `json:"form,omitempty"`
	Objects []*Entry     `json:"objects,omitempty"`
	Cloud   []CloudEntry `json:"cloud,omitempty"`
}

// Reason is why a resource no longer counts as applied.
type Reason string

// The reasons.
const (
	Unfinished  Reason = "unfinished"  // an apply of it began and did not end
	Overwritten Reason = "overwritten" // another resource wrote one of its objects
	Incomplete  Reason = "incomplete"  // something that it needs is deleted, or about to be
	Removed     Reason = "removed"     // it is leaving the stack
)

// IsApplied reports whether the cluster has the resource as its fingerprint says. The record may be nil.
func (r *Resource) IsApplied() bool { return r != nil && r.Reapply == "" }

// Image is the last image that was built for a resource.
type Image struct {
	// Fingerprint covers the source and the place that the image went to.
	Fingerprint string `json:"fingerprint"`
	Reference   string `json:"reference"`
}

// Entry is the record that a resource has an object. An object is deleted when its last entry goes.
type Entry struct {
	Cluster string `json:"cluster"`
	object.Key
	Version string `json:"version"`
	// UID is empty until the object is known to exist.
	UID   string `json:"uid,omitempty"`
	Phase Phase  `json:"phase,omitempty"`
	// Sending is saved before a write, and cleared with its result. Meanwhile the object may have another UID.
	Sending bool `json:"sending,omitempty"`
	// Stale marks a Namespace that may have labels that no owner is recorded with: one has left, or has not applied its own.
	Stale bool `json:"stale,omitempty"`
	// Digest is a keyed digest of what was sent, which tells a shared object from a duplicate.
	Digest string `json:"digest,omitempty"`
	// LiveDigest is a keyed digest of Digest and of the object's metadata after that write. While it holds, the same body needs no dry run.
	LiveDigest string `json:"stamp,omitempty"`
	// SentTemplate and ReadyTemplate are a workload's: see rollout.Templates.
	SentTemplate  []byte `json:"sentTemplate,omitempty"`
	ReadyTemplate []byte `json:"readyTemplate,omitempty"`
	// Spans say in which of the stack's revisions a workload became available.
	Spans Spans `json:"spans,omitempty"`
	// Skipped marks a Job or a CRD that a rollback left as it was. It is a keyed digest of the resource as it was rolled back to.
	Skipped string `json:"skipped,omitempty"`
	// Old marks an object that the resource no longer declares. It goes at the end of an apply.
	Old bool `json:"old,omitempty"`
	// Keep means orphan, never delete.
	Keep bool `json:"keep,omitempty"`
	// Transient objects, hooks and Jobs with a TTL, may vanish without that being drift.
	Transient bool               `json:"transient,omitempty"`
	Hook      bool               `json:"hook,omitempty"`
	Defines   *object.Definition `json:"defines,omitempty"`
	Address   string             `json:"address,omitempty"`
	// Replicas is the count of a StatefulSet while it is being replaced, if the stack does not set that.
	Replicas *int64 `json:"replicas,omitempty"`
	// Replacement is a StatefulSet as it is to be created again, from before its delete until it has been applied.
	// The Masked fields have no values in it.
	Replacement json.RawMessage `json:"replacement,omitempty"`
	// Provenance says how the stack came to have a Namespace or a CRD. Any other object's is Created or Unrecorded.
	Provenance Provenance `json:"provenance,omitempty"`
	// Deferred marks an object that was given up, and that waits until no pod uses it.
	Deferred bool `json:"deferred,omitempty"`
	// Volumes has, for a Namespace that a destroy has begun on, the UIDs of the stack's own PVCs in it.
	// They must not count as foreign to the next destroy, when their StatefulSet is gone.
	Volumes []string `json:"volumes,omitempty"`
	// Restored marks an object that came back from a backup without Alchemy's field manager.
	Restored bool `json:"restored,omitempty"`
	// Awaits is the restore that brought back the state before the object. Until it is next applied, it may have any UID that this gave it.
	Awaits *Restore `json:"awaits,omitempty"`
	// Copied marks an object in a third cluster, which the state that this one is a copy of records too.
	Copied bool `json:"copied,omitempty"`
	// SharedWith has the state namespaces of the stacks that had the object when this one adopted it. One may be AnyNamespace.
	SharedWith []string `json:"sharedWith,omitempty"`
	// HeldSince is set on an object that names a Helm release. A revision of the release from then on has taken the object back.
	HeldSince time.Time `json:"heldSince,omitzero"`
	// Metadata has the paths of the labels and annotations that the stack gave a Namespace. It is nil if they are not known.
	Metadata []string `json:"metadata,omitzero"`
	// Generated recognises the passwords that a chart generated for the object.
	Generated []Generated `json:"generated,omitempty"`
	Atomic    Atomic      `json:"atomic,omitzero"`
	// Masked lists the fields that hold secret values, so that a later diff hides the old ones.
	Masked []string `json:"masked,omitempty"`
	// EverMasked lists the fields of a workload that have ever held one, since its old revisions still do.
	// It is saved even when empty, which tells it from a state of the first release.
	EverMasked []string `json:"everMasked,omitzero"`
}

// AnyNamespace is in SharedWith for a stack whose state could not be read.
const AnyNamespace = "*"

// MaySend reports whether the stack gave a Namespace the label or annotation at that path, or may have.
func (c *Entry) MaySend(path string) bool {
	return c.Metadata == nil || slices.Contains(c.Metadata, path)
}

// IsAdoption reports whether the entry is on an object that the stack is about to take over.
func (c *Entry) IsAdoption() bool { return c.Phase == Adopting || c.Phase == Joining }

// IsApplied reports whether the entry is on an ordinary object that the resource has applied and still declares.
func (c *Entry) IsApplied() bool {
	return c.UID != "" && !c.Old && !c.Hook && !c.IsAdoption() && c.Skipped == ""
}

// Provenance is where an object came from.
type Provenance string

// The provenances.
const (
	Created Provenance = ""
	// Adopted objects existed before, and the stack declares them.
	Adopted Provenance = "adopted"
	// Borrowed objects existed before, and a chart only needs them to exist: by createNamespace, or in its crds folder.
	Borrowed Provenance = "borrowed"
	// Unrecorded is for states before format 3, and records moved to another digest key:
	// a Namespace or a CRD may have been adopted, and a chart's Secret may hold generated values.
	Unrecorded Provenance = "unrecorded"
)

// Phase is an entry's part in the protocol between stacks. A settled entry has none.
type Phase string

// The phases.
const (
	// Adopting is saved before an existing object is first applied.
	Adopting Phase = "adopting"
	// Joining is Adopting for an object that Alchemy already manages, where no read can tell whether this stack applied it.
	Joining Phase = "joining"
	// Leaving is saved before an object is deleted. Such an entry protects nothing.
	Leaving Phase = "leaving"
)

// CloudEntry is the record that a resource has something outside the cluster.
type CloudEntry struct {
	Cluster string `json:"cluster"`
	cluster.CloudResource
	Old  bool `json:"old,omitempty"`
	Keep bool `json:"keep,omitempty"`
}

// Same reports whether two entries are on one thing.
func (c CloudEntry) Same(other CloudEntry) bool {
	return c.Cluster == other.Cluster && c.CloudResource == other.CloudResource
}
