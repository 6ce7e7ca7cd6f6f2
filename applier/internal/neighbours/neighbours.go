// Package neighbours reads what the other stacks in the state's cluster record.
package neighbours

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// Reader lists the states in all namespaces. If that is forbidden, it lists those in the state's namespace
// and in the namespaces of the objects that it is asked about. It is safe for concurrent use.
type Reader struct {
	store    *state.Store
	clusters *clusters.Set
	home     *clusters.Cluster
	out      *report.Reporter

	mu sync.Mutex
	// listings are by namespace. One that was forbidden is nil, and is not tried again.
	listings map[string]*state.Others
	last     *model.Others
	// outdated means that a namespace has been added since the last read.
	outdated bool
	// states and labels are what last was made from.
	states []*state.State
	labels ownLabels

	watching sync.Mutex
	runs     map[model.OtherStack]*run
}

// ownLabels has this stack's labels for each cluster that another stack records.
type ownLabels map[state.Cluster][]string

// New returns a reader of the states in home, the cluster of store.
func New(store *state.Store, set *clusters.Set, home *clusters.Cluster, out *report.Reporter) *Reader {
	return &Reader{
		store: store, clusters: set, home: home, out: out, runs: map[model.OtherStack]*run{},
		listings: map[string]*state.Others{metav1.NamespaceAll: store.Others(metav1.NamespaceAll), store.Namespace(): store.Others(store.Namespace())},
	}
}

// Include has later reads cover the namespaces of these objects. It sends nothing.
func (r *Reader) Include(ids ...model.ObjectID) {
	for _, id := range ids {
		switch {
		case id.Cluster != r.home.Label:
		case id.Is(object.Namespace):
			r.IncludeStates([]string{id.Name})
		default:
			r.IncludeStates([]string{id.Namespace})
		}
	}
}

// IncludeStates has later reads cover these namespaces of the state's cluster.
func (r *Reader) IncludeStates(namespaces []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, namespace := range namespaces {
		if _, known := r.listings[namespace]; !known && namespace != state.AnyNamespace {
			r.listings[namespace], r.outdated = r.store.Others(namespace), r.listings[metav1.NamespaceAll] == nil
		}
	}
}

// About returns a read that covers the objects, however old it is.
func (r *Reader) About(ctx context.Context, ids ...model.ObjectID) (*model.Others, error) {
	r.Include(ids...)
	return r.Since(ctx, time.Time{})
}

// Since returns the other stacks' records as of some moment after since. Concurrent callers share one read.
func (r *Reader) Since(ctx context.Context, since time.Time) (*model.Others, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last != nil && !r.outdated && r.last.ReadAt.After(since) {
		return r.last, nil
	}
	others := &model.Others{ReadAt: time.Now(), Visible: map[string]bool{}}
	all, err := r.read(ctx, others)
	if err != nil {
		return nil, err
	}
	var readable []state.Found
	labels := ownLabels{}
	for _, found := range all {
		if found.Err != nil {
			others.Visible[found.Namespace], others.Damaged = false, true
			if found.Namespace == r.store.Namespace() {
				others.Unreadable = errors.Join(others.Unreadable, found.Err)
			}
			continue
		}
		readable = append(readable, found)
		for label := range found.State.Clusters {
			record := found.State.Locate(label, r.home.Record)
			labels[record] = r.clusters.LabelsOf(record)
		}
	}
	states := list.Map(readable, func(found state.Found) *state.State { return found.State })
	if r.last != nil && slices.Equal(states, r.states) && maps.EqualFunc(labels, r.labels, slices.Equal) {
		others.Entries, others.Releases = r.last.Entries, r.last.Releases
	} else {
		r.index(others, readable, labels)
	}
	r.last, r.outdated, r.states, r.labels = others, false, states, labels
	return others, nil
}

// read lists the states, and notes in others how far that reached.
func (r *Reader) read(ctx context.Context, others *model.Others) ([]state.Found, error) {
	if everywhere := r.listings[metav1.NamespaceAll]; everywhere != nil {
		all, err := everywhere.Read(ctx)
		if !apierrors.IsForbidden(err) {
			return all, err
		}
		r.listings[metav1.NamespaceAll] = nil
	}
	type answer struct {
		states []state.Found
		err    error
	}
	namespaces := list.Filter(slices.Sorted(maps.Keys(r.listings)), func(namespace string) bool { return r.listings[namespace] != nil })
	var all []state.Found
	for n, a := range parallel.Map(namespaces, func(namespace string) (a answer) {
		a.states, a.err = r.listings[namespace].Read(ctx)
		return a
	}) {
		switch {
		case apierrors.IsForbidden(a.err):
			r.listings[namespaces[n]] = nil
		case a.err != nil:
			return nil, a.err
		default:
			all, others.Visible[namespaces[n]] = append(all, a.states...), true
		}
	}
	others.Hidden, others.Forbidden = true, !others.Visible[r.store.Namespace()]
	if others.Forbidden {
		r.out.Warn("", "cannot check what other stacks record: you may not list Secrets in %s", r.store.Namespace())
	}
	return all, nil
}

func (r *Reader) index(others *model.Others, states []state.Found, labels ownLabels) {
	others.Entries, others.Releases = map[model.ObjectID][]model.OtherEntry{}, map[model.ReleaseID]*state.Release{}
	for _, found := range states {
		other := found.State
		stack := model.OtherStack{Stack: other.Stack, Stage: other.Stage, StateNamespace: found.Namespace}
		own := map[string][]string{}
		for label := range other.Clusters {
			own[label] = labels[other.Locate(label, r.home.Record)]
		}
		for _, id := range other.IDs() {
			resource := other.Resources[id]
			for _, label := range own[resource.Cluster] {
				if resource.Release != nil {
					others.Releases[model.ReleaseID{Cluster: label, Identity: resource.Identity}] = resource.Release
				}
			}
			for _, entry := range resource.Objects {
				for _, label := range own[entry.Cluster] {
					key := model.ObjectID{Cluster: label, Key: entry.Key}
					others.Entries[key] = append(others.Entries[key], model.OtherEntry{OtherStack: stack, Resource: id, Entry: entry, DigestKey: other.Key})
				}
			}
		}
	}
}
