package applier

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/object"
)

// selectOnly leaves out all but the resources that --only names, and those that they follow.
func (r *run) selectOnly() error {
	if len(r.Only) == 0 {
		return nil
	}
	written := map[string][]string{}
	var made []object.Made
	for _, s := range r.steps {
		s.extent, written[s.ID] = unselected, s.DependsOn
		made = append(made, s.sketch()...)
	}
	edges := object.Relate(written, made).Edges
	var choose func(id string)
	choose = func(id string) {
		if s := r.byID[id]; s.extent == unselected {
			s.extent = untouched
			for _, first := range edges[id] {
				choose(first)
			}
		}
	}
	for _, id := range r.Only {
		if r.byID[id] == nil {
			return fmt.Errorf("--only %s: the stack has no such resource; it has: %s", id, strings.Join(slices.Sorted(maps.Keys(r.byID)), ", "))
		}
		choose(id)
	}
	return nil
}

// sketch is what the resource makes, as far as can be told with no cluster and no render.
func (s *step) sketch() []object.Made {
	var made []object.Made
	add := func(key object.Key, defines *object.Definition) {
		made = append(made, object.Made{Resource: s.ID, Cluster: fmt.Sprint(s.Cluster), Key: key, Defines: defines})
	}
	for _, o := range s.Objects {
		key := object.KeyOf(o.Body)
		namespaced, known := object.BuiltinScope(key.GroupKind())
		if !namespaced {
			add(object.Key{Group: key.Group, Kind: key.Kind, Name: key.Name}, object.Defined(o.Body))
		}
		if key.Namespace == "" {
			key.Namespace = s.Namespace
		}
		if namespaced || !known {
			add(key, nil)
		}
	}
	if s.Chart != nil {
		add(object.Key{Namespace: s.Namespace}, nil)
		for _, claim := range s.held() {
			add(claim.Key, claim.Defines)
		}
	}
	return made
}

// confine drops the deletes that --only may not make: those of other resources,
// of old generations that others may still use, and of what another resource may be about to take.
func (r *run) confine() {
	r.departed = nil
	unrendered := false
	mayWant := map[object.Key]bool{}
	for _, s := range filter(r.steps, func(s *step) bool { return s.extent == unselected }) {
		unrendered = unrendered || (s.Chart != nil && !r.sameAsWritten(s))
		for _, made := range s.sketch() {
			mayWant[made.Key] = true
		}
	}
	for _, s := range r.steps {
		pruned := filter(s.leaving, func(d *departure) bool { return !d.claim.Old && !unrendered && !mayWant[d.Key] })
		if len(pruned) < len(s.leaving) {
			s.note("its old objects stay until an apply without --only")
		}
		s.leaving = pruned
	}
}
