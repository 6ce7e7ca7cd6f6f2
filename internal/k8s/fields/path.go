package fields

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Child is the path of a map's field.
func Child(parent, name string) string {
	switch {
	case name == "" || strings.ContainsAny(name, `./[]" `):
		return parent + "[" + strconv.Quote(name) + "]"
	case parent == "":
		return name
	}
	return parent + "." + name
}

// Entries names a list's entries by their names if each has its own, and else by their positions.
func Entries(parent string, list []any) (paths []string, named bool) {
	seen := map[string]bool{}
	for _, entry := range list {
		values, _ := entry.(map[string]any)
		name := object.Field[string](values, "name")
		path := parent + "[" + name + "]"
		if name == "" || seen[name] {
			paths = paths[:0]
			for n := range list {
				paths = append(paths, fmt.Sprintf("%s[%d]", parent, n))
			}
			return paths, false
		}
		paths, seen[name] = append(paths, path), true
	}
	return paths, true
}

// Under reports whether path is parent or a field within it.
func Under(path, parent string) bool {
	rest, found := strings.CutPrefix(path, parent)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// MapLeaves returns a copy of value with each scalar passed through change.
func MapLeaves(path string, value any, change func(path string, leaf any) any) any {
	switch value := value.(type) {
	case map[string]any:
		changed := make(map[string]any, len(value))
		for name, child := range value {
			changed[name] = MapLeaves(Child(path, name), child, change)
		}
		return changed
	case []any:
		paths, _ := Entries(path, value)
		changed := make([]any, len(value))
		for n, child := range value {
			changed[n] = MapLeaves(paths[n], child, change)
		}
		return changed
	}
	return change(path, value)
}

// MapValues is MapLeaves for a change that needs no path. Making the paths is most of the work in a large body.
func MapValues(value any, change func(leaf any) any) any {
	switch value := value.(type) {
	case map[string]any:
		changed := make(map[string]any, len(value))
		for name, child := range value {
			changed[name] = MapValues(child, change)
		}
		return changed
	case []any:
		changed := make([]any, len(value))
		for n, child := range value {
			changed[n] = MapValues(child, change)
		}
		return changed
	}
	return change(value)
}

// Leaves maps the path of each of a body's scalars to its value.
func Leaves(body map[string]any) map[string]any {
	found := map[string]any{}
	MapLeaves("", body, func(path string, leaf any) any { found[path] = leaf; return nil })
	return found
}

var position = regexp.MustCompile(`\[\d+\]`)

// WithoutPositions is the same for the paths of all entries of a list that has no names.
func WithoutPositions(path string) string { return position.ReplaceAllString(path, "[*]") }
