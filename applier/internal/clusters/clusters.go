// Package clusters holds a run's connections, and gives each cluster one label, whatever the route to it.
package clusters

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/cluster/fleet"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Cluster is a connected cluster, under its label in the state. Several connections may share a label.
type Cluster struct {
	*fleet.Member
	Label string

	answers sync.Map
}

// CachedList lists a collection once in a run, so that advice on many objects costs one request.
func (c *Cluster) CachedList(ctx context.Context, in kube.Collection, selector string) ([]*kube.Object, error) {
	type question struct {
		in       kube.Collection
		selector string
	}
	type answer struct {
		objects []*kube.Object
		err     error
	}
	listed := Once(c, question{in, selector}, func() answer {
		objects, err := c.Client.NoRetryOnForbidden().List(ctx, in, selector, kube.Whole)
		return answer{objects, err}
	})
	return listed.objects, listed.err
}

// Once answers a question about a cluster once in a run. Each kind of question has a type of its own.
func Once[Q comparable, A any](c *Cluster, question Q, answer func() A) A {
	first, _ := c.answers.LoadOrStore(question, sync.OnceValue(answer))
	return first.(func() A)()
}

// AddressOf reads the address of a LoadBalancer Service. It is empty if there is none yet.
func (c *Cluster) AddressOf(ctx context.Context, service object.Key) (string, error) {
	live, err := c.Client.Get(ctx, kube.Services.In(service.Namespace).Named(service.Name), kube.Whole)
	return model.AddressOf(live), err
}

// Set is the clusters of one run. It is safe for concurrent use.
type Set struct {
	fleet     *fleet.Fleet
	connected func(*fleet.Member)

	mu         sync.Mutex
	records    map[string]state.Cluster
	byMember   map[*fleet.Member]*Cluster
	byResource map[string]*Cluster
	// cloudRoutes is by resource. A stored one keeps its own, since today's user may reach an EKS cluster by a kubeconfig.
	cloudRoutes map[string]state.Cluster
}

// New returns a set that knows the recorded clusters by their labels. connected is told of each cluster that is reached.
func New(f *fleet.Fleet, records map[string]state.Cluster, connected func(*fleet.Member)) *Set {
	return &Set{
		fleet: f, connected: connected,
		records: maps.Clone(records), byMember: map[*fleet.Member]*Cluster{}, byResource: map[string]*Cluster{}, cloudRoutes: map[string]state.Cluster{},
	}
}

// Fork returns a set with the same connections and labels, in which resources can be connected to other clusters.
func (s *Set) Fork() *Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	return New(s.fleet, s.records, s.connected)
}

// Route is the way to a resource's cluster: its Connection, or for a stored resource the cluster that it went to.
type Route struct {
	Connection schema.Connection
	Recorded   state.Cluster
}

// Connect reaches the cluster of some resources that share a route.
func (s *Set) Connect(ctx context.Context, route Route, resources []string) (*Cluster, error) {
	var member *fleet.Member
	var err error
	if route.Recorded == (state.Cluster{}) {
		member, err = s.fleet.Connect(ctx, route.Connection)
	} else {
		member, err = s.fleet.Reach(ctx, route.Recorded)
	}
	if err != nil {
		return nil, err
	}
	c := s.Add(member)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range resources {
		s.byResource[id], s.cloudRoutes[id] = c, cmp.Or(route.Recorded, member.Record)
	}
	return c, nil
}

// Of is the cluster of a resource that has been connected.
func (s *Set) Of(resource string) *Cluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byResource[resource]
}

// Reach finds a recorded cluster. Its error may wrap cluster.ErrGone or cluster.ErrUnreachable.
func (s *Set) Reach(ctx context.Context, label string) (*Cluster, error) {
	member, err := s.fleet.Reach(ctx, s.Record(label))
	if err != nil {
		return nil, err
	}
	return s.Add(member), nil
}

// Add gives a connection its label.
func (s *Set) Add(member *fleet.Member) *Cluster {
	s.connected(member)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byMember[member] == nil {
		label, record := s.labelFor(member.Record), member.Record
		record.UID = cmp.Or(record.UID, s.records[label].UID)
		// An EKS route also leads to the cloud resources, so no other replaces it.
		if s.records[label].Account == "" || record.Account != "" {
			s.records[label] = record
		}
		s.byMember[member] = &Cluster{Member: member, Label: label}
	}
	return s.byMember[member]
}

func (s *Set) labelFor(record state.Cluster) string {
	if same := s.matching(record); len(same) > 0 {
		return same[0]
	}
	for n := 1; ; n++ {
		if label := fmt.Sprint("c", n); s.records[label] == (state.Cluster{}) {
			return label
		}
	}
}

func (s *Set) matching(record state.Cluster) []string {
	return list.Filter(slices.Sorted(maps.Keys(s.records)), func(label string) bool { return s.records[label].Same(record) })
}

// LabelsOf lists this stack's labels for a cluster that another stack records.
func (s *Set) LabelsOf(record state.Cluster) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.matching(record)
}

// Record is a cluster as the state is to record it.
func (s *Set) Record(label string) state.Cluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.records[label]
}

// Name tells a cluster from the stack's others.
func (s *Set) Name(label string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return state.NameAmong(s.records, label)
}

// Cloud is the platform around a cluster, or nil if it offers nothing. The cluster may be gone.
func (s *Set) Cloud(record state.Cluster) cluster.Cloud { return s.fleet.Cloud(record) }

// CloudOf is Cloud for a resource that has been connected.
func (s *Set) CloudOf(resource string) cluster.Cloud {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fleet.Cloud(s.cloudRoutes[resource])
}
