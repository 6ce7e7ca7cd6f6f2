package model

import (
	"fmt"
	"maps"
	"slices"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Desired is what a plan wants, with its late values filled and its charts rendered. Destroy's is empty.
type Desired struct {
	// Resources are in the plan's order.
	Resources []*DesiredResource
	// Reserved says what a run with --only must leave for the resources outside it.
	Reserved Reserved
}

// Reserved is the objects that the unselected resources may be about to take.
type Reserved struct {
	Keys map[object.Key]bool
	// All is set when one of them is a changed chart, which might render anything.
	All bool
}

// DesiredResource is a resource with its objects. It has none unless it writes.
type DesiredResource struct {
	Resource
	Objects []*DesiredObject
}

// Wants lists the objects that must outlive the run for this resource. Where they are not known, all that it has must.
func (r *DesiredResource) Wants() []ObjectID {
	var ids []ObjectID
	if r.Scope == Whole {
		ids = slices.Concat(r.IdleHooks, r.KeptByLookup(), list.Map(r.Left, func(o LeftObject) ObjectID { return o.ID }), list.Map(r.Objects, func(o *DesiredObject) ObjectID { return o.ID }))
	}
	switch {
	case r.Scope == Unchanged || r.Scope == Partial:
		return list.Map(r.Entries(), IDOf)
	case r.Record != nil && (r.Scope == Unselected || r.Pending):
		return append(ids, list.Map(r.Record.Objects, IDOf)...)
	}
	return ids
}

// DesiredObject is one object that a resource wants.
type DesiredObject struct {
	ID       ObjectID
	Resource string
	Version  string
	// Ref has no Plural while the kind is not served.
	Ref     kube.Ref
	Body    Body
	Origins Origins
	// Generated recognises its passwords in a later run.
	Generated []state.Generated
	// Ignore is nil if no rule targets it. Digest does not cover the live values that Body has by those rules.
	Ignore *Ignore
	// HoldsPassword marks a chart's Secret whose live values the chart needs.
	HoldsPassword bool
	// Digest is of the body as its resource rendered it.
	Digest string
	Source schema.Position
	// Index is its place in the resource's spec, or FromChart.
	Index   int
	Hook    *chart.Hook
	Defines *object.Definition
	// InCRDsFolder means that it comes from a chart's crds folder.
	InCRDsFolder bool
	// Keep means that the stack retains it, and ExtraKeep that only the state says so.
	Keep, ExtraKeep bool
	// Disposable and Container are those of schema.Object.
	Disposable bool
	Container  string

	// Recheck means that it is compared with the cluster although its resource is unchanged.
	Recheck bool
	// ReadErr is why the live object could not be read. It is set only if the run leaves such errors to its caller.
	ReadErr error
	// Untouched means that it is as last sent, and that nobody has written it since. Only its metadata may have been read.
	Untouched bool
	// Reclaimed has the managers that a restored object is given before it is written, so that Alchemy owns what it last sent.
	// The object as it was read has them too.
	Reclaimed managers.Shares
	Labels    LabelState
	// Carries has the changed resources whose labels a Namespace is sent with, each with the digest of its own copy.
	Carries  map[string]string
	Metadata NamespaceMetadata
}

// Origins says which of an object's fields come from something other than its resource's plain values. Body has the secret ones.
type Origins struct {
	// Volatile fields hold a generated value or the time.
	Volatile sets.Set[string]
	// Preserved fields are not volatile, since their only generated text is a password that is kept.
	Preserved sets.Set[string]
	// Regenerated means that the live object lacks a volatile field, which other objects must then be sent with.
	Regenerated bool
	// Unknown fields depend on a late value that is not known.
	Unknown sets.Set[string]
	// UnknownIdentity means that its name, or whether it exists, depends on one.
	UnknownIdentity bool
	// StringData has the keys of a Secret's data that were written under stringData.
	StringData []string
}

// Presence is marked as secret, like a field, on an object that a chart renders or not depending on a secret.
const Presence = "(presence)"

// PlacedIn returns a copy of the object in that namespace, or with none if it is empty. The copy has no digest.
func (o *DesiredObject) PlacedIn(namespace string) *DesiredObject {
	placed, content := *o, maps.Clone(o.Body.Content())
	content["metadata"] = maps.Clone(object.Field[map[string]any](content, "metadata"))
	object.Place(content, namespace != "", namespace)
	placed.Body, placed.ID.Key, placed.Digest = o.Body.WithContent(content), object.KeyOf(content), ""
	return &placed
}

// KeptByLookup lists the objects that the resource keeps without applying them. See Release.Kept.
func (r *Resource) KeptByLookup() []ObjectID {
	if r.Release == nil {
		return nil
	}
	return r.Release.Kept
}

// NamespaceMetadata has the paths of the labels and annotations that the stack gives a Namespace. They are nil if not known.
type NamespaceMetadata struct {
	// Applied are those that it has after this write. Ever also has those that the write drops.
	Applied, Ever []string
}

// LabelState says how a Namespace's labels and annotations stand to what its owners want.
type LabelState int

// The states.
const (
	LabelsCurrent LabelState = iota
	// LabelsDropping means that this write removes those that no owner wants any more.
	LabelsDropping
	// LabelsStale means that some may have to go, but a later run must find out which.
	LabelsStale
)

// FromChart is the Index of an object that a chart rendered.
const FromChart = -1

// Kind is the object's kind at the version that is sent.
func (o *DesiredObject) Kind() kubeschema.GroupVersionKind {
	return o.ID.GroupKind().WithVersion(o.Version)
}

// IsTransient reports whether the object may vanish without that being drift.
func (o *DesiredObject) IsTransient() bool {
	return o.Hook != nil || (o.ID.Is(object.Job) && object.Field[map[string]any](o.Body.Content(), "spec")["ttlSecondsAfterFinished"] != nil)
}

// Wrap gives an error the object's name and its place in the user's file.
func (o *DesiredObject) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s: %s: %w", o.Source, o.Resource, o.ID.Key, err)
}

// UnknownFieldWarning says that a field of a chart's object is not sent.
func (o *DesiredObject) UnknownFieldWarning(path string) string {
	return fmt.Sprintf("%s: the cluster does not know the field %s, so it is left out", o.ID.Key, path)
}
