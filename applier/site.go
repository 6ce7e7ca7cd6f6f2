package applier

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/alchemy/alchemy/internal/fleet"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/state"
)

// place is what makes an object the same object: its cluster's label in the state, and its key.
type place struct {
	cluster string
	object.Key
}

func placeOf(claim *state.Claim) place { return place{claim.Cluster, claim.Key} }

// namespace is the place of the Namespace that the object is in.
func (p place) namespace() place { return place{p.cluster, object.NamespaceKey(p.Namespace)} }

// site is a connected cluster, under its label in the state. Several may share a label.
type site struct {
	*fleet.Member
	label string

	startJudge sync.Once
	judge      *rollout.Judge
	noJudge    error
}

// sites gives each cluster one label, whatever the route to it.
type sites struct {
	mu        sync.Mutex
	records   map[string]state.Cluster
	connected map[*fleet.Member]*site
}

func newSites(before *state.State) *sites {
	return &sites{records: maps.Clone(before.Clusters), connected: map[*fleet.Member]*site{}}
}

func (s *sites) of(member *fleet.Member) *site {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.connected[member] == nil {
		label, record := s.label(member.Record), member.Record
		record.UID = cmp.Or(record.UID, s.records[label].UID)
		// An EKS route also leads to the cloud resources, so no other replaces it.
		if s.records[label].Account == "" || record.Account != "" {
			s.records[label] = record
		}
		s.connected[member] = &site{Member: member, label: label}
	}
	return s.connected[member]
}

func (s *sites) label(cluster state.Cluster) string {
	for _, label := range slices.Sorted(maps.Keys(s.records)) {
		if s.records[label].Same(cluster) {
			return label
		}
	}
	for n := 1; ; n++ {
		if label := fmt.Sprint("c", n); s.records[label] == (state.Cluster{}) {
			return label
		}
	}
}

func (s *sites) record(label string) state.Cluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.records[label]
}

func (s *sites) close() {
	for _, site := range s.connected {
		if site.judge != nil {
			site.judge.Close()
		}
	}
}

// lists remembers the lists that advice is drawn from, so that many objects cost one request.
type lists struct{ answers sync.Map }

func (l *lists) of(ctx context.Context, at *site, in kube.Collection, selector string) ([]*kube.Object, error) {
	type question struct {
		at       *site
		in       kube.Collection
		selector string
	}
	answer, _ := l.answers.LoadOrStore(question{at, in, selector}, sync.OnceValues(func() ([]*kube.Object, error) {
		return at.Client.Probing().List(ctx, in, selector, kube.Whole)
	}))
	return answer.(func() ([]*kube.Object, error))()
}
