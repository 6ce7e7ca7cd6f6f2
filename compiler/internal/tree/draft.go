package tree

import (
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/object"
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

// BodyPath marks the steps into a body that are list indexes.
func BodyPath(body any, steps []string) Path {
	path := slices.Clone(steps)
	for i, name := range steps {
		if _, isList := body.([]any); isList {
			path[i] = "[" + name + "]"
		}
		body = object.At(body, name)
	}
	return path
}
