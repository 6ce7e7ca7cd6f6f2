package tree

import (
	"slices"
	"strconv"
	"strings"
)

// NameOf is the name of a list's entry, in a body or a draft.
func NameOf(entry any) string {
	switch name := Step(entry, "name").(type) {
	case string:
		return name
	case *Node:
		return name.String()
	}
	return ""
}

// Step is a map's field, in a body or a draft, or nil.
func Step(value any, name string) any {
	switch v := value.(type) {
	case map[string]any:
		return v[name]
	case *Node:
		if inner := v.Get(name); inner != nil {
			return inner
		}
	}
	return nil
}

var pointerUnescape = strings.NewReplacer("~1", "/", "~0", "~")

// PointerSteps takes a JSON pointer apart.
func PointerSteps(pointer string) []string {
	steps := strings.Split(pointer, "/")[1:]
	for i, name := range steps {
		steps[i] = pointerUnescape.Replace(name)
	}
	return steps
}

// BodyStep is a map's field or a list's item in a body, or nil.
func BodyStep(body any, name string) any {
	items, _ := body.([]any)
	if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(items) {
		return items[i]
	}
	return Step(body, name)
}

// BodyPath marks the steps into a body that are list indexes.
func BodyPath(body any, steps []string) Path {
	path := slices.Clone(steps)
	for i, name := range steps {
		if _, isList := body.([]any); isList {
			path[i] = "[" + name + "]"
		}
		body = BodyStep(body, name)
	}
	return path
}

// SetAt replaces the string that a hole's pointer leads to, and returns it.
func SetAt(body any, pointer string, value any) (before string) {
	steps := PointerSteps(pointer)
	last := steps[len(steps)-1]
	for _, name := range steps[:len(steps)-1] {
		body = BodyStep(body, name)
	}
	before, _ = BodyStep(body, last).(string)
	switch parent := body.(type) {
	case map[string]any:
		parent[last] = value
	case []any:
		i, _ := strconv.Atoi(last)
		parent[i] = value
	}
	return before
}
