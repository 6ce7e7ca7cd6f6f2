package model

import (
	"fmt"
	"time"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/state"
)

// Others is what the other stacks recorded at one moment, as far as their states could be read.
type Others struct {
	Entries  map[ObjectID][]OtherEntry
	Releases map[ReleaseID]*state.Release
	// Guarded has the objects that one of them protects or retains, each with its API version.
	Guarded map[ObjectID]string
	// ReadAt is when the read began.
	ReadAt time.Time

	// Hidden means that the user may not list the states in all namespaces, and Damaged that some state could not be decoded.
	Hidden, Damaged bool
	// Visible says whether all of a namespace's states were read. Without an entry, they were unless Hidden is set.
	Visible map[string]bool
	// HiddenIn has the other clusters, by label, in which some state was not read.
	HiddenIn map[string]bool
	// Forbidden and Unreadable are about this stack's state namespace: the user may not list it, or why a state in it could not be read.
	Forbidden  bool
	Unreadable error
}

// ReleaseID is a chart's release: a cluster's label, and the identity of a HelmChart.
type ReleaseID struct{ Cluster, Identity string }

// OtherStack names another stack's state.
type OtherStack struct {
	Stack, Stage, StateNamespace string
	// StateCluster is the label of the cluster that holds it. It is empty for the one that holds this stack's.
	StateCluster string
}

func (s OtherStack) String() string {
	if s.Stage == "default" {
		return "stack " + s.Stack
	}
	return fmt.Sprintf("stack %s (stage %s)", s.Stack, s.Stage)
}

// OtherEntry is another stack's entry for an object.
type OtherEntry struct {
	OtherStack
	Resource string
	*state.Entry
	// DigestKey is the key of that stack's digests of the object.
	DigestKey state.DigestKey
	// Protect is its resource's, and Unsent means that the resource has yet to apply the object for the first time.
	Protect, Unsent bool
}

func (e OtherEntry) String() string { return e.OtherStack.String() }

// Sent reports whether the content is what the other stack last sent.
func (e OtherEntry) Sent(content map[string]any) bool {
	return e.Digest == e.DigestKey.Digest(content)
}

// On lists all of the entries for an object. A nil Others has none.
func (o *Others) On(id ObjectID) []OtherEntry {
	if o == nil {
		return nil
	}
	return o.Entries[id]
}

// Protecting lists the entries that keep an object from being deleted or overwritten: all but those that are leaving.
func (o *Others) Protecting(id ObjectID) []OtherEntry {
	return list.Filter(o.On(id), func(e OtherEntry) bool { return e.Phase != state.Leaving })
}

// Guards reports whether another stack protects or retains the object.
func (o *Others) Guards(id ObjectID) bool { return o != nil && o.Guarded[id] != "" }

// Protector names another stack's protected resource that has the object. It is empty if there is none.
func (o *Others) Protector(id ObjectID) string {
	for _, e := range o.Protecting(id) {
		if e.Protect {
			return e.Resource + " of " + e.String()
		}
	}
	return ""
}

// Misses reports whether a state that might record the object was not read. namespace is that of the state,
// or state.AnyNamespace. A nil Others misses none.
func (o *Others) Misses(id ObjectID, namespace string) bool {
	if o == nil {
		return false
	}
	if o.HiddenIn[id.Cluster] && namespace == state.AnyNamespace {
		return true
	}
	if visible, listed := o.Visible[namespace]; listed {
		return !visible
	}
	return o.Hidden || o.Damaged && namespace == state.AnyNamespace
}

// Complete returns an error if a state beside this stack's, which might record the object, could not be read.
func (o *Others) Complete(id ObjectID) error {
	if o == nil || o.Unreadable == nil {
		return nil
	}
	return fmt.Errorf("cannot tell whether another stack has %s: %w", id.Key, o.Unreadable)
}
