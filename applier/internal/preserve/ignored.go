package preserve

import (
	"cmp"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// ignoreRules gathers the rules that target an object. It returns nil if there are none.
func (in Input) ignoreRules(o *model.DesiredObject) (*model.Ignore, error) {
	rules := model.Ignore{Declared: o.Body.Content()}
	for _, rule := range in.Resource.IgnoreRules() {
		matches, err := manifest.Matcher(rule.Target)
		if err != nil {
			return nil, err
		}
		if o.Hook != nil || !matches(schema.Object{Body: o.Body.Content()}) {
			continue
		}
		for _, path := range rule.Fields {
			pattern, err := fields.ParsePattern(path)
			if err != nil {
				return nil, err
			}
			rules.Fields = append(rules.Fields, pattern)
		}
		if rule.Manager != "" {
			rules.Managers = append(rules.Managers, rule.Manager)
		}
	}
	if len(rules.Fields)+len(rules.Managers) == 0 {
		return nil, nil
	}
	rules.Atomic = cmp.Or(in.Recorded.Entry(o.ID), &state.Entry{}).Atomic
	rules.Digest = func(value any) string { return in.Recorded.Digest(map[string]any{"v": value})[:8] }
	return &rules, nil
}

// Ignored returns a copy of body with the live value of each ignored field, and the paths at which that differs.
func Ignored(body map[string]any, live *kube.Object, rules *model.Ignore) (merged map[string]any, kept []string) {
	m := merger{rules: rules, byManager: map[string]any{}}
	for _, share := range managers.Of(live) {
		named := slices.Contains(rules.Managers, share.Manager)
		share.Fields.Leaves().Iterate(func(owned fieldpath.Path) {
			value, path := fields.Follow(live.Object, owned)
			switch _, own := fields.Follow(body, owned); {
			case path == "" || share.Subresource == "status":
			case share.IsOurs():
				m.sent = append(m.sent, path)
			case named && (own != "" || fields.WithoutPositions(path) == path):
				m.byManager[cmp.Or(own, path)] = value // its position in a list may differ from the live one
			}
			if !isScalar(value) {
				m.atomic = append(m.atomic, path)
			}
		})
	}
	merged = m.merge("", body, live.Object, rules.Fields).(map[string]any)
	return merged, m.kept
}

// merger walks a body beside its live object.
type merger struct {
	rules *model.Ignore
	// byManager has what the rules' managers own, by its path in the body.
	byManager map[string]any
	// sent are the fields that Alchemy owns, and atomic the maps and lists that are owned as a whole.
	sent, atomic []string
	kept         []string
}

// merge returns the value to send at a path, or nil for none. patterns are what is left of those that match so far.
func (m *merger) merge(path string, ours, live any, patterns []fields.Pattern) any {
	theirs, isTheirs := m.byManager[path]
	switch {
	case slices.ContainsFunc(patterns, func(p fields.Pattern) bool { return len(p) == 0 }):
		return m.keep(path, ours, live)
	case isTheirs && isScalar(theirs):
		return m.keep(path, ours, theirs)
	case ours != nil && !isScalar(live) && (isTheirs || slices.Contains(m.rules.Atomic.Shared, path)):
		return m.mergeAtomic(path, ours, live)
	}
	if list, isList := ours.([]any); isList {
		liveList, _ := live.([]any)
		return m.mergeList(path, list, liveList, patterns)
	}
	own, isMap := ours.(map[string]any)
	liveMap, _ := live.(map[string]any)
	if !isMap && (ours != nil || liveMap == nil || path == "status") {
		return ours
	}
	merged := map[string]any{}
	for _, key := range sets.List(sets.KeySet(own).Union(sets.KeySet(liveMap))) {
		value := m.merge(fields.Child(path, key), own[key], liveMap[key], advance(patterns, key))
		if null, declared := own[key]; value != nil || declared && null == nil {
			merged[key] = value
		}
	}
	if ours == nil && len(merged) == 0 {
		return nil
	}
	return merged
}

func (m *merger) mergeList(path string, ours, live []any, patterns []fields.Pattern) []any {
	paths, named := fields.Entries(path, ours)
	livePaths, liveNamed := fields.Entries(path, live)
	merged, matched := []any{}, map[int]bool{}
	for n, item := range ours {
		// With no names on one side, only positions can be compared.
		if at := slices.Index(livePaths, paths[n]); at >= 0 || named != liveNamed && n < len(live) {
			at = cmp.Or(at+1, n+1) - 1
			item, matched[at] = m.merge(paths[n], item, live[at], advance(patterns, fields.ItemNames(ours, n)...)), true
		}
		merged = append(merged, item) // an item that is new is sent as it is
	}
	for n, item := range live {
		whole := slices.ContainsFunc(advance(patterns, fields.ItemNames(live, n)...), func(p fields.Pattern) bool { return len(p) == 0 })
		if whole && !matched[n] && m.keep(livePaths[n], nil, item) != nil {
			merged = append(merged, item)
		}
	}
	return merged
}

func advance(patterns []fields.Pattern, names ...string) (rest []fields.Pattern) {
	for _, p := range patterns {
		if len(p) > 0 && p[0].Matches(names...) {
			rest = append(rest, p[1:])
		}
	}
	return rest
}

// keep returns the live value. A field that the stack does not declare is sent only if the apply would otherwise remove it.
func (m *merger) keep(path string, ours, live any) any {
	isSent := func(sent string) bool { return fields.Under(sent, path) }
	isWithin := func(atomic string) bool { return atomic != path && fields.Under(path, atomic) && m.declares(atomic) }
	if ours == nil && !slices.ContainsFunc(m.sent, isSent) && !slices.ContainsFunc(m.atomic, isWithin) {
		return nil
	}
	if ours != nil && !reflect.DeepEqual(fields.Overlay(map[string]any{"v": live}, map[string]any{"v": ours})["v"], live) {
		m.kept = append(m.kept, path)
	}
	return live
}

func (m *merger) declares(path string) bool {
	pattern, err := fields.ParsePattern(path)
	return err == nil && pattern.Get(m.rules.Declared) != nil
}

// mergeAtomic is a three-way merge. Whatever differs from what the stack last declared is the manager's, and stays.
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
	case slices.Equal(theirs, before):
		return ours
	case !isList || slices.Equal(now, before) || m.rules.Atomic.Declared == nil:
		if ours != nil && !slices.Equal(now, theirs) {
			m.kept = append(m.kept, path)
		}
		return live
	}
	merged := []any{}
	for n, item := range ownList {
		if !slices.Contains(before, now[n]) || slices.Contains(theirs, now[n]) {
			merged = append(merged, item)
		}
	}
	for n, item := range liveList {
		if !slices.Contains(before, theirs[n]) && !slices.Contains(now, theirs[n]) {
			merged = append(merged, item)
		}
	}
	return merged
}

func digestsOf(value any, rules *model.Ignore) []string {
	if items, isList := value.([]any); isList || value == nil {
		return list.Map(items, rules.Digest)
	}
	return []string{rules.Digest(value)}
}

func isScalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	return true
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
