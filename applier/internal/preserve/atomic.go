package preserve

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/state"
)

// maxItemFields keeps a CRD's schema out of the state. A larger list item is recorded only as a whole.
const maxItemFields = 200

// mergeAtomic is a three-way merge. Whatever differs from what the stack last declared is the manager's, and stays.
// path has the positions that list items had then.
func (m *merger) mergeAtomic(path string, ours, live any) any {
	own, ownIsMap := ours.(map[string]any)
	if liveMap, isMap := live.(map[string]any); isMap && (ownIsMap || ours == nil) || ownIsMap && live == nil {
		merged := map[string]any{}
		for _, key := range sets.List(sets.KeySet(own).Union(sets.KeySet(liveMap))) {
			if value := m.mergeAtomic(fields.Child(path, key), own[key], liveMap[key]); value != nil {
				merged[key] = value
			}
		}
		if len(merged) == 0 && (ours == nil || live == nil) {
			return nil
		}
		return merged
	}
	before, now, theirs := m.rules.Atomic.Declared[path], digestsOf(ours, m.rules), digestsOf(live, m.rules)
	ownList, isList := ours.([]any)
	liveList, _ := live.([]any)
	switch {
	case slices.Equal(theirs, before), m.restores && ours != nil && !isList:
		return ours
	case m.restores && isList:
	case !isList || slices.Equal(now, before) || m.rules.Atomic.Declared == nil:
		if ours != nil && !slices.Equal(now, theirs) {
			m.kept = append(m.kept, path)
		}
		return live
	}
	return m.mergeItems(path, ownList, liveList)
}

// mergeItems merges a list that both sides have changed. It has the stack's order, and each item that the manager added follows the one that it follows now.
func (m *merger) mergeItems(path string, ours, live []any) []any {
	now, theirs := digestsOf(ours, m.rules), digestsOf(live, m.rules)
	ourOrigins, liveOrigins := m.origins(path, ours), m.origins(path, live)
	added, after := map[int][]any{}, -1
	for n, origin := range liveOrigins {
		at := slices.Index(now, theirs[n])
		if origin >= 0 {
			at = slices.Index(ourOrigins, origin)
		}
		if at >= 0 {
			after = at
		} else if origin < 0 {
			added[after] = append(added[after], live[n])
		}
	}
	merged := append([]any{}, added[-1]...)
	for n, origin := range ourOrigins {
		switch at := slices.Index(liveOrigins, origin); {
		case origin < 0, m.restores && (at < 0 || isScalar(ours[n])), at >= 0 && theirs[at] == m.rules.Atomic.Declared[path][origin]:
			merged = append(merged, ours[n])
		case at >= 0 && isScalar(ours[n]):
			if merged = append(merged, live[at]); now[n] != theirs[at] {
				m.kept = append(m.kept, itemPath(path, origin))
			}
		case at >= 0:
			merged = append(merged, m.mergeAtomic(itemPath(path, origin), ours[n], live[at]))
		case slices.Contains(theirs, now[n]): // both sides made the same edit
			merged = append(merged, ours[n])
		}
		merged = append(merged, added[n]...)
	}
	return merged
}

// origins has the position that each item had when the stack last declared the list, or -1 for a new one.
// An edited item is known by the fields that are still the same, or else by its place.
func (m *merger) origins(path string, items []any) []int {
	before, digests := m.rules.Atomic.Declared[path], digestsOf(items, m.rules)
	origins := slices.Repeat([]int{-1}, len(items))
	type pair struct{ item, origin, score int }
	var pairs []pair
	for origin := range before {
		for n, item := range items {
			score := maxItemFields + 1
			if digests[n] != before[origin] {
				score = m.sameFields(itemPath(path, origin), item)
			}
			pairs = append(pairs, pair{n, origin, score})
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return b.score - a.score })
	for _, p := range pairs {
		inPlace := p.item == 0 && p.origin == 0 || p.item > 0 && p.origin > 0 && origins[p.item-1] == p.origin-1
		if origins[p.item] < 0 && (p.score > 0 || inPlace) && !slices.Contains(origins, p.origin) {
			origins[p.item] = p.origin
		}
	}
	return origins
}

// sameFields counts the scalars within a value that are as the stack last declared them at the path.
func (m *merger) sameFields(path string, value any) (count int) {
	if children, isMap := value.(map[string]any); isMap {
		for key, child := range children {
			count += m.sameFields(fields.Child(path, key), child)
		}
		return count
	}
	before := m.rules.Atomic.Declared[path]
	if items, isList := value.([]any); isList {
		for n, item := range items[:min(len(items), len(before))] {
			if count += m.sameFields(itemPath(path, n), item); isScalar(item) && slices.Contains(before, m.rules.Digest(item)) {
				count++
			}
		}
	} else if before != nil && slices.Equal(before, digestsOf(value, m.rules)) {
		count++
	}
	return count
}

func itemPath(list string, n int) string { return fmt.Sprintf("%s[%d]", list, n) }

func digestsOf(value any, rules *model.Ignore) []string {
	if items, isList := value.([]any); isList || value == nil {
		return list.Map(items, rules.Digest)
	}
	return []string{rules.Digest(value)}
}

// Atomic is the record for an object that has just been applied. before is the live object that the plan saw, or nil.
func Atomic(rules *model.Ignore, before, applied *kube.Object) (record state.Atomic) {
	if rules == nil || len(rules.Managers) == 0 {
		return record
	}
	record.Declared = map[string][]string{}
	var note func(path string, value any)
	note = func(path string, value any) {
		children, isMap := value.(map[string]any)
		for key, child := range children {
			note(fields.Child(path, key), child)
		}
		if !isMap {
			record.Declared[path] = digestsOf(value, rules)
		}
		items, _ := value.([]any)
		for n, item := range items {
			if body, isMap := item.(map[string]any); isMap && len(fields.Leaves(body)) <= maxItemFields {
				note(itemPath(path, n), item)
			}
		}
	}
	for _, share := range slices.Concat(managers.Of(cmp.Or(before, applied)), managers.Of(applied)) {
		share.Fields.Leaves().Iterate(func(owned fieldpath.Path) {
			if value, path := fields.Follow(rules.Declared, owned); !isScalar(value) {
				if note(path, value); slices.Contains(rules.Managers, share.Manager) || slices.Contains(rules.Atomic.Shared, path) {
					record.Shared = list.AppendOnce(record.Shared, path)
				}
			}
		})
	}
	return record
}
