package object

import (
	"fmt"
	"reflect"
	"slices"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/schema"
)

// Declared is one object as one resource declares it.
type Declared struct {
	Resource string
	// Cluster is any text that is equal for objects of the same cluster.
	Cluster string
	Key     Key
	Defines *Definition
	Source  schema.Position
	// Body is nil where only the key is known. Such a copy equals any other.
	Body map[string]any
	// Optional marks a CRD of a chart's crds folder. Two such copies may differ, and only one is used.
	Optional bool
}

// Relations is the dependencies and conflicts between resources that follow from their objects.
type Relations struct {
	// Edges maps each resource to those it follows, written or inferred. It has no cycle.
	Edges map[string][]string
	// Early maps a resource to the Namespaces and CRDs that it needs from
	// resources it cannot follow without a cycle. They are applied before the resources that declare them.
	Early map[string][]Declared
	// Duplicates are the objects that are declared twice, with different content.
	Duplicates []Duplicate
}

// Duplicate is an object with two definitions that differ.
type Duplicate struct{ First, Second Declared }

func (d Duplicate) Error() string {
	return fmt.Sprintf("%s is declared twice, with different content: by %s (%s) and by %s (%s)",
		d.First.Key, d.First.Resource, d.First.Source, d.Second.Resource, d.Second.Source)
}

// Relate extends the written edges, which have no cycle, with an edge from each resource
// to those that declare its Namespaces and CRDs. It also finds the duplicates.
func Relate(written map[string][]string, declared []Declared) Relations {
	type placed struct {
		cluster string
		key     Key
	}
	type served struct {
		cluster string
		kind    kubeschema.GroupKind
	}
	r := Relations{Edges: make(map[string][]string, len(written)), Early: map[string][]Declared{}}
	for id, edges := range written {
		r.Edges[id] = slices.Clone(edges)
	}
	declarers := make(map[placed][]*Declared, len(declared))
	definers := map[served][]*Declared{}
	for i := range declared {
		m := &declared[i]
		at := placed{m.Cluster, m.Key}
		if j := slices.IndexFunc(declarers[at], m.clashes); j >= 0 {
			r.Duplicates = append(r.Duplicates, Duplicate{*declarers[at][j], *m})
		}
		declarers[at] = append(declarers[at], m)
		if m.Defines != nil {
			kind := served{m.Cluster, m.Defines.GroupKind()}
			definers[kind] = append(definers[kind], m)
		}
	}
	for _, m := range declared {
		r.follow(m.Resource, declarers[placed{m.Cluster, NamespaceKey(m.Key.Namespace)}])
		r.follow(m.Resource, definers[served{m.Cluster, m.Key.GroupKind()}])
	}
	return r
}

func (m *Declared) clashes(other *Declared) bool {
	return !m.Key.Is(Namespace) && (!m.Optional || !other.Optional) && m.Body != nil && other.Body != nil && !reflect.DeepEqual(m.Body, other.Body)
}

// follow orders the resource after one of the resources that declare an object which it needs.
func (r Relations) follow(id string, declarers []*Declared) {
	if len(declarers) == 0 || slices.ContainsFunc(declarers, func(m *Declared) bool {
		return m.Resource == id || slices.Contains(r.Edges[id], m.Resource)
	}) {
		return
	}
	for _, m := range declarers {
		if !r.reaches(m.Resource, id, map[string]bool{}) {
			r.Edges[id] = append(r.Edges[id], m.Resource)
			return
		}
	}
	needed := *declarers[0]
	if !slices.ContainsFunc(r.Early[id], func(m Declared) bool { return m.Key == needed.Key }) {
		r.Early[id] = append(r.Early[id], needed)
	}
}

// FollowIfPossible puts a resource after another, unless that would close a cycle.
func (r Relations) FollowIfPossible(id, first string) {
	if !slices.Contains(r.Edges[id], first) && !r.reaches(first, id, map[string]bool{}) {
		r.Edges[id] = append(r.Edges[id], first)
	}
}

func (r Relations) reaches(from, to string, seen map[string]bool) bool {
	if from == to {
		return true
	}
	if seen[from] {
		return false
	}
	seen[from] = true
	return slices.ContainsFunc(r.Edges[from], func(next string) bool { return r.reaches(next, to, seen) })
}
