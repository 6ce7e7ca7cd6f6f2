package preserve

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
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
			if o.ID.Is(object.Secret) && pattern[0].Name == "stringData" {
				pattern[0].Name = "data" // where the body and the live object have it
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
	rules.Digest = func(value any) string { return in.Recorded.ObjectKey(o.ID.Key).Digest(map[string]any{"v": value})[:8] }
	return &rules, nil
}

// Ignored returns a copy of body with the live value of each ignored field, and the paths at which that differs.
func Ignored(body map[string]any, live *kube.Object, rules *model.Ignore) (merged map[string]any, kept []string) {
	m := merger{rules: rules, byManager: map[string]any{}}
	defaulted := fields.Overlay(live.Object, body) // an item's key may include a default, as a port's protocol is
	for _, share := range managers.Of(live) {
		named := slices.Contains(rules.Managers, share.Manager)
		share.Fields.Leaves().Iterate(func(owned fieldpath.Path) {
			value, path := fields.Follow(live.Object, owned)
			switch _, own := fields.Follow(defaulted, owned); {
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
	merged = m.merge("", body, withChecksums(live.Object, body), rules.Fields).(map[string]any)
	return merged, m.kept
}

// checksums are the pod annotations by which a workload rolls when its secrets or files change.
var checksums = []string{"checksum/env", "checksum/files"}

// withChecksums takes the body's checksums to be live. A rule for all of the pods' annotations would otherwise leave them with an old password.
func withChecksums(live, body map[string]any) map[string]any {
	for _, name := range checksums {
		if sum := object.At(body, "spec", "template", "metadata", "annotations", name); sum != nil {
			metadata := map[string]any{"annotations": map[string]any{name: sum}}
			live = fields.Overlay(live, map[string]any{"spec": map[string]any{"template": map[string]any{"metadata": metadata}}})
		}
	}
	return live
}

// merger walks a body beside its live object.
type merger struct {
	rules *model.Ignore
	// byManager has what the rules' managers own, by its path in the body.
	byManager map[string]any
	// sent are the fields that Alchemy owns, and atomic the maps and lists that are owned as a whole.
	sent, atomic []string
	kept         []string
	// restores means that a third party wrote the atomic value at hand last, so what the stack declares in it is not left to the manager.
	restores bool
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
		m.restores = !isTheirs && !slices.Contains(m.sent, path) && slices.Contains(m.atomic, path)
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
	m.keepAlternatives(path, merged, liveMap)
	return merged
}

var holderName = regexp.MustCompile(`(\w*)(\[[^\]]*\])?$`)

// keepAlternatives drops each field that a manager has replaced by one that excludes it, as valueFrom does value.
func (m *merger) keepAlternatives(path string, merged, live map[string]any) {
	if len(m.byManager) == 0 || sets.KeySet(live).IsSuperset(sets.KeySet(merged)) {
		return
	}
	owned, theirs := slices.Collect(maps.Keys(m.byManager)), map[string]any{}
	for key, value := range live {
		if slices.ContainsFunc(owned, func(o string) bool { return fields.Under(o, fields.Child(path, key)) }) {
			theirs[key] = value
		}
	}
	for _, key := range fields.Excluded(holderName.FindStringSubmatch(path)[1], theirs, merged) {
		if live[key] == nil {
			delete(merged, key)
			maps.Copy(merged, theirs)
			m.kept = append(m.kept, fields.Child(path, key))
		}
	}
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

func isScalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}
