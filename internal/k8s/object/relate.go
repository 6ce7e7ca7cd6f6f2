package object

import (
	"fmt"
	"reflect"
	"slices"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/schema"
)

// Declared is one object as one resource makes it.
type Declared struct {
	Resource string
	// Cluster is any text that is equal for objects of the same cluster.
	Cluster string
	Key     Key
	Defines *Definition
	Source  schema.Position
	// Body is nil where only the key is known. Such a copy equals any other.
	Body map[string]any
}

// Relations is what a stack's objects say about its resources.
type Relations struct {
	// Edges maps each resource to those it follows, written or inferred. It has no cycle.
	Edges map[string][]string
	// Early maps a resource to the Namespaces and CRDs that it needs from
	// resources it cannot follow without a cycle. They are applied ahead of their makers.
	Early map[string][]Declared
	// Duplicates are the objects that are made twice, in different ways.
	Duplicates []Duplicate
}

// Duplicate is an object with two definitions that differ.
type Duplicate struct{ First, Second Declared }

func (d Duplicate) Error() string {
	return fmt.Sprintf("%s is made twice, with different content: by %s (%s) and by %s (%s)",
		d.First.Key, d.First.Resource, d.First.Source, d.Second.Resource, d.Second.Source)
}

// Relate adds to the written edges, which have no cycle, those to the makers
// of each resource's Namespaces and CRDs, and finds the duplicates.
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
	makers := make(map[placed][]*Declared, len(declared))
	definers := map[served][]*Declared{}
	for i := range declared {
		m := &declared[i]
		at := placed{m.Cluster, m.Key}
		if j := slices.IndexFunc(makers[at], m.clashes); j >= 0 {
			r.Duplicates = append(r.Duplicates, Duplicate{*makers[at][j], *m})
		}
		makers[at] = append(makers[at], m)
		if m.Defines != nil {
			kind := served{m.Cluster, m.Defines.GroupKind()}
			definers[kind] = append(definers[kind], m)
		}
	}
	for _, m := range declared {
		r.follow(m.Resource, makers[placed{m.Cluster, NamespaceKey(m.Key.Namespace)}])
		r.follow(m.Resource, definers[served{m.Cluster, m.Key.GroupKind()}])
	}
	return r
}

func (m *Declared) clashes(other *Declared) bool {
	return !m.Key.Is(Namespace) && m.Body != nil && other.Body != nil && !reflect.DeepEqual(m.Body, other.Body)
}

// follow puts the resource after one of the makers of something that it needs.
func (r Relations) follow(id string, makers []*Declared) {
	if len(makers) == 0 || slices.ContainsFunc(makers, func(m *Declared) bool {
		return m.Resource == id || slices.Contains(r.Edges[id], m.Resource)
	}) {
		return
	}
	for _, m := range makers {
		if !r.reaches(m.Resource, id, map[string]bool{}) {
			r.Edges[id] = append(r.Edges[id], m.Resource)
			return
		}
	}
	needed := *makers[0]
	if !slices.ContainsFunc(r.Early[id], func(m Declared) bool { return m.Key == needed.Key }) {
		r.Early[id] = append(r.Early[id], needed)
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
