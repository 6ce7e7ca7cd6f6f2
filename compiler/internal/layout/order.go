package layout

import (
	"cmp"
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// InOrder lists the objects in apply order. A shared one is there once.
func (l *Layout) InOrder(plan *schema.Plan) []*Object {
	type placed struct {
		cluster string
		key     object.Key
	}
	ids := make([]string, len(plan.Resources))
	for i, r := range plan.Resources {
		ids[i] = r.ID
	}
	var ordered []*Object
	first := map[placed]*Object{}
	for _, id := range object.Order(ids, l.Edges) {
		var early []*Object
		for _, needed := range l.Early[id] {
			objects := l.Objects[needed.Resource]
			early = append(early, objects[slices.IndexFunc(objects, func(m *Object) bool { return m.Key == needed.Key })])
		}
		for _, m := range append(early, slices.SortedStableFunc(slices.Values(l.Objects[id]), compareObjects)...) {
			at := placed{m.cluster(), m.Key}
			// Only a chart that renders one object as several hooks has it more than once.
			if other := first[at]; other == nil || other.Resource == m.Resource && (m.phase != noHook || other.phase != noHook) {
				first[at], ordered = m, append(ordered, m)
			}
		}
	}
	return ordered
}

// compareObjects is the order within a resource.
func compareObjects(a, b *Object) int {
	phaseOf := func(m *Object) phase {
		if m.phase == noHook && m.Key.Is(object.Namespace, object.CRD) {
			return beforeHooks
		}
		return m.phase
	}
	return cmp.Or(cmp.Compare(phaseOf(a), phaseOf(b)), cmp.Compare(a.hookOrder, b.hookOrder), a.Key.Compare(b.Key))
}
