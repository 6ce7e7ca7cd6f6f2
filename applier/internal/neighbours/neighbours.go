// Package neighbours reads what the other stacks record: those with a state in this stack's state's cluster, or in its objects' clusters.
package neighbours

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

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
	// sources are by their cluster's label.
	sources map[string]*source
	last    *model.Others
	// outdated means that a cluster or a namespace has been added since the last read.
	outdated bool
	// states and labels are what last was made from.
	states []*state.State
	labels ownLabels

	watching sync.Mutex
	runs     map[model.OtherStack]*run
}

// ownLabels has this stack's labels for each cluster that another stack records.
type ownLabels map[state.Cluster][]string

// neighbour is another stack's state, and the cluster that holds it.
type neighbour struct {
	model.OtherStack
	state  *state.State
	holder state.Cluster
}

// New returns a reader of the other states. home is the cluster of store.
func New(store *state.Store, set *clusters.Set, home *clusters.Cluster, out *report.Reporter) *Reader {
	own := newSource()
	own.store, own.record = store, home.Record
	own.include(store.Namespace())
	return &Reader{store: store, clusters: set, home: home, out: out, runs: map[model.OtherStack]*run{}, sources: map[string]*source{home.Label: own}}
}

// Include has later reads cover the clusters and the namespaces of these objects. It sends nothing.
func (r *Reader) Include(ids ...model.ObjectID) {
	for _, id := range ids {
		if id.Is(object.Namespace) {
			r.include(id.Cluster, id.Name)
		} else {
			r.include(id.Cluster, id.Namespace)
		}
	}
}

// IncludeStates has later reads cover these namespaces of the state's cluster.
func (r *Reader) IncludeStates(namespaces []string) {
	for _, namespace := range list.Filter(namespaces, func(namespace string) bool { return namespace != state.AnyNamespace }) {
		r.include(r.home.Label, namespace)
	}
}

func (r *Reader) include(cluster, namespace string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sources[cluster] == nil {
		r.sources[cluster], r.outdated = newSource(), true
	}
	r.outdated = r.sources[cluster].include(namespace) || r.outdated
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
	others := &model.Others{ReadAt: time.Now(), Visible: map[string]bool{}, HiddenIn: map[string]bool{}}
	all, err := r.read(ctx, others)
	if err != nil {
		return nil, err
	}
	labels := ownLabels{}
	for _, other := range all {
		for label := range other.state.Clusters {
			record := other.state.Locate(label, other.holder)
			labels[record] = r.clusters.LabelsOf(record)
		}
	}
	states := list.Map(all, func(other neighbour) *state.State { return other.state })
	if r.last != nil && slices.Equal(states, r.states) && maps.EqualFunc(labels, r.labels, slices.Equal) {
		others.Entries, others.Releases, others.Guarded = r.last.Entries, r.last.Releases, r.last.Guarded
	} else {
		index(others, all, labels)
	}
	r.last, r.outdated, r.states, r.labels = others, false, states, labels
	return others, nil
}

// read returns the states that can be read, and notes in others which could not.
func (r *Reader) read(ctx context.Context, others *model.Others) (all []neighbour, err error) {
	labels := slices.Sorted(maps.Keys(r.sources))
	for n, l := range parallel.Map(labels, func(label string) listed { return r.readCluster(ctx, label) }) {
		if l.err != nil {
			return nil, l.err
		}
		cluster, readable := labels[n], list.Filter(l.states, func(found state.Found) bool { return found.Err == nil })
		if cluster == r.home.Label {
			r.noteUnread(others, l)
			cluster = ""
		} else {
			others.HiddenIn[cluster] = l.hidden || len(readable) < len(l.states)
		}
		for _, found := range readable {
			stack := model.OtherStack{Stack: found.State.Stack, Stage: found.State.Stage, StateNamespace: found.Namespace, StateCluster: cluster}
			all = append(all, neighbour{stack, found.State, r.sources[labels[n]].record})
		}
	}
	return all, context.Cause(ctx)
}

// readCluster leaves it to those who need the cluster's objects to report that it cannot be reached.
func (r *Reader) readCluster(ctx context.Context, label string) listed {
	s := r.sources[label]
	if s.store == nil && !s.unreachable {
		c, err := r.clusters.Reach(ctx, label)
		if s.unreachable = err != nil; err == nil {
			s.store, s.record = r.store.In(c.Client), c.Record
		}
	}
	if s.unreachable {
		return listed{hidden: true}
	}
	return s.read(ctx)
}

// noteUnread says how far the read of the state's own cluster reached.
func (r *Reader) noteUnread(others *model.Others, l listed) {
	for _, namespace := range l.visible {
		others.Visible[namespace] = true
	}
	others.Hidden, others.Forbidden = l.hidden, l.hidden && !others.Visible[r.store.Namespace()]
	if others.Forbidden {
		r.out.Warn("", "cannot check what other stacks record: you may not list Secrets in %s", r.store.Namespace())
	}
	for _, found := range list.Filter(l.states, func(found state.Found) bool { return found.Err != nil }) {
		others.Visible[found.Namespace], others.Damaged = false, true
		if found.Namespace == r.store.Namespace() {
			others.Unreadable = errors.Join(others.Unreadable, found.Err)
		}
	}
}

func index(others *model.Others, all []neighbour, labels ownLabels) {
	others.Entries, others.Releases, others.Guarded = map[model.ObjectID][]model.OtherEntry{}, map[model.ReleaseID]*state.Release{}, map[model.ObjectID]string{}
	for _, other := range all {
		own := map[string][]string{}
		for label := range other.state.Clusters {
			own[label] = labels[other.state.Locate(label, other.holder)]
		}
		for _, id := range other.state.IDs() {
			resource := other.state.Resources[id]
			for _, label := range own[resource.Cluster] {
				if resource.Release != nil {
					others.Releases[model.ReleaseID{Cluster: label, Identity: resource.Identity}] = resource.Release
				}
			}
			for _, entry := range resource.Objects {
				theirs := model.OtherEntry{
					OtherStack: other.OtherStack, Resource: id, Entry: entry, DigestKey: other.state.ObjectKey(entry.Key),
					Protect: resource.Protect && !entry.Hook, Unsent: resource.Reapply == state.Unfinished && entry.Digest == "",
				}
				for _, label := range own[entry.Cluster] {
					key := model.ObjectID{Cluster: label, Key: entry.Key}
					others.Entries[key] = append(others.Entries[key], theirs)
					if (theirs.Protect || entry.Keep) && entry.Phase != state.Leaving {
						others.Guarded[key] = entry.Version
					}
				}
			}
		}
	}
}
