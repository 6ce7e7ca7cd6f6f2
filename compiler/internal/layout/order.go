package layout

import (
	"cmp"
	"slices"

	"github.com/alchemy/alchemy/internal/object"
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
			if other := first[at]; other == nil || other.Resource == m.Resource && (m.phase != 0 || other.phase != 0) {
				first[at], ordered = m, append(ordered, m)
			}
		}
	}
	return ordered
}

// compareMade is the order within a resource. Even a pre hook needs the Namespaces and CRDs.
func compareMade(a, b *Made) int {
	phase := func(m *Made) int {
		if m.phase == 0 && m.Key.Is(object.Namespace, object.CRD) {
			return -2
		}
		return m.phase
	}
	return cmp.Or(cmp.Compare(phase(a), phase(b)), cmp.Compare(a.hookOrder, b.hookOrder), a.Key.Compare(b.Key))
}
