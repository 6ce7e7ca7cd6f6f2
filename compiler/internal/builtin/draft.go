package builtin

import (
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// fields is a draft of an object, or of a part of one. Wherever a value comes
// from the stack it is the *tree.Node itself, which knows its line and whether it is late.
type fields = map[string]any

// add makes an object of a draft, and returns its index. If the draft is the
// result of a merge, origins are what was merged.
func (r *resource) add(draft any, origins ...any) int {
	body, lateValues := r.bodyOf(draft)
	r.plan.Objects = append(r.plan.Objects, schema.Object{Body: body, LateValues: lateValues, Source: r.id.At})
	if r.tracing {
		r.origins = append(r.origins, append(origins, draft))
	}
	return len(r.plan.Objects) - 1
}

// bodyOf gives a draft's plain values and its late values, and adds it to the resource's meaning.
func (r *resource) bodyOf(draft any) (map[string]any, []schema.LateValue) {
	isLate := false
	body := tree.Plain(draft, func(n *tree.Node) any {
		isLate = true
		return n
	}).(fields)
	if !isLate {
		r.meaning = append(r.meaning, body)
		return body, nil
	}
	r.meaning = append(r.meaning, r.withoutOwnID(draft))
	return body, extractLateValues(body)
}

// extractLateValues replaces each late string of a body with its text, and lists the late values.
func extractLateValues(body fields) []schema.LateValue {
	var lateValues []schema.LateValue
	object.ReplaceLeaves(body, func(pointer string, leaf any) any {
		late, isLate := leaf.(*tree.Node)
		if !isLate {
			return leaf
		}
		lateValues = append(lateValues, schema.LateValue{Pointer: pointer, Type: schema.LateString, Parts: late.Parts})
		return late.Text
	})
	slices.SortFunc(lateValues, func(a, b schema.LateValue) int { return strings.Compare(a.Pointer, b.Pointer) })
	return lateValues
}

func keepLate(n *tree.Node) any { return n }

// copyFields adds to a draft the resource's fields of those names.
func (r *resource) copyFields(draft fields, names ...string) fields {
	for _, name := range names {
		if value := r.spec.Get(name); value != nil {
			draft[name] = value
		}
	}
	return draft
}

// mergeMaps turns maps from the stack into one draft. A later one wins.
func mergeMaps(maps ...*tree.Node) fields {
	draft := fields{}
	for _, m := range maps {
		for _, f := range m.Entries() {
			draft[f.Key.Text] = f.Value
		}
	}
	return draft
}

// setUnlessEmpty sets a field, unless the list or map is empty.
func setUnlessEmpty[T []any | fields](draft fields, name string, value T) {
	if len(value) > 0 {
		draft[name] = value
	}
}
