package layout

import (
	"cmp"
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// InOrder lists the objects in apply order. A shared one is there once.
func (l *Layout) InOrder(plan *schema.Plan) []*Made {
	type placed struct {
		cluster string
		key     object.Key
	}
	ids := make([]string, len(plan.Resources))
	for i, r := range plan.Resources {
		ids[i] = r.ID
	}
	var ordered []*Made
	first := map[placed]*Made{}
	for _, id := range object.Order(ids, l.Edges) {
		var early []*Made
		for _, needed := range l.Early[id] {
			maker := l.Objects[needed.Resource]
			early = append(early, maker[slices.IndexFunc(maker, func(m *Made) bool { return m.Key == needed.Key })])
		}
		for _, m := range append(early, slices.SortedStableFunc(slices.Values(l.Objects[id]), compareMade)...) {
			at := placed{m.cluster(), m.Key}
			// Only a chart that makes one object as several hooks has it more than once.
			if other := first[at]; other == nil || other.Resource == m.Resource && (m.phase != noHook || other.phase != noHook) {
				first[at], ordered = m, append(ordered, m)
			}
		}
	}
	return ordered
}

// compareMade is the order within a resource.
func compareMade(a, b *Made) int {
	phaseOf := func(m *Made) phase {
		if m.phase == noHook && m.Key.Is(object.Namespace, object.CRD) {
			return beforeHooks
		}
		return m.phase
	}
	return cmp.Or(cmp.Compare(phaseOf(a), phaseOf(b)), cmp.Compare(a.hookOrder, b.hookOrder), a.Key.Compare(b.Key))
}
