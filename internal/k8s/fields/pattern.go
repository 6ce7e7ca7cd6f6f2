package fields

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Pattern is a parsed path. Each step is a map's key, or a list item's name or position.
type Pattern []Step

// Step is one part of a Pattern.
type Step struct {
	Name string
	// Any is set for *, which matches every key or item.
	Any bool
}

var patternStep = regexp.MustCompile(`\A(?:\[("(?:\\.|[^"\\])*")\]|\[([^\]"]+)\]|\.([^./\[\]" ]+))`)

// ParsePattern reads a path as Child and Entries write one.
func ParsePattern(path string) (pattern Pattern, err error) {
	rest := path
	if !strings.HasPrefix(rest, "[") {
		rest = "." + rest
	}
	for rest != "" {
		found := patternStep.FindStringSubmatch(rest)
		name := ""
		if found != nil && found[1] != "" {
			name, err = strconv.Unquote(found[1])
		}
		if found == nil || err != nil {
			return nil, fmt.Errorf(`%q is not a field's path, such as spec.containers[web].image or metadata.labels["example.com/a"]`, path)
		}
		plain := found[2] + found[3]
		if plain != "*" && strings.Contains(plain, "*") {
			return nil, fmt.Errorf("in %q, * must stand for a whole key or item", path)
		}
		pattern, rest = append(pattern, Step{name + plain, plain == "*"}), rest[len(found[0]):]
	}
	return pattern, nil
}

// Matches reports whether the step selects a key or an item that goes by any of the names.
func (s Step) Matches(names ...string) bool { return s.Any || slices.Contains(names, s.Name) }

// ItemNames are what a step may call a list's item: its position, and its name if it has one.
func ItemNames(list []any, n int) []string {
	item, _ := list[n].(map[string]any)
	if name := object.Field[string](item, "name"); name != "" {
		return []string{strconv.Itoa(n), name}
	}
	return []string{strconv.Itoa(n)}
}

// Get returns the value that a pattern with no * leads to, or nil.
func (p Pattern) Get(value any) any {
	if len(p) == 0 {
		return value
	}
	switch parent := value.(type) {
	case map[string]any:
		return p[1:].Get(parent[p[0].Name])
	case []any:
		for n, item := range parent {
			if p[0].Matches(ItemNames(parent, n)...) {
				return p[1:].Get(item)
			}
		}
	}
	return nil
}
