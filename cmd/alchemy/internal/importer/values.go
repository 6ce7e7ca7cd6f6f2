package importer

import (
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/fields"
)

// withIntegers has whole numbers written with all their digits. JSON decodes them as floats.
func withIntegers(values map[string]any) map[string]any {
	return fields.MapValues(values, func(leaf any) any {
		if number, isFloat := leaf.(float64); isFloat && number == math.Trunc(number) && math.Abs(number) < 1<<53 {
			return int64(number)
		}
		return leaf
	}).(map[string]any)
}

// printsAsFloat is true of an integer that a template prints as 1e+06 if it comes from a file, and in full if it comes from --set.
func printsAsFloat(leaf any) bool {
	number, isInteger := leaf.(int64)
	return isInteger && max(number, -number) >= 1e6
}

// withLeaves returns a copy of values with some scalars replaced, by path.
func withLeaves[T any](values map[string]any, replacements map[string]T) map[string]any {
	return fields.MapLeaves("", values, func(path string, leaf any) any {
		if replacement, found := replacements[path]; found {
			return replacement
		}
		return leaf
	}).(map[string]any)
}

// splitShared returns what all the values have in common, and the rest of each. Merging the two gives the values back.
func splitShared(all []map[string]any) (shared map[string]any, rests []map[string]any) {
	shared = map[string]any{}
	for _, values := range all {
		rests = append(rests, maps.Clone(values))
	}
	for name, first := range all[0] {
		var children []map[string]any
		equal := true
		for _, values := range all {
			value, found := values[name]
			equal = equal && found && reflect.DeepEqual(value, first)
			if child, isMap := value.(map[string]any); isMap {
				children = append(children, child)
			}
		}
		if equal {
			shared[name] = first
			for _, rest := range rests {
				delete(rest, name)
			}
		} else if len(children) == len(all) {
			if common, below := splitShared(children); len(common) > 0 {
				shared[name] = common
				for n, rest := range rests {
					if rest[name] = below[n]; len(below[n]) == 0 {
						delete(rest, name)
					}
				}
			}
		}
	}
	return shared, rests
}

// splitSecrets takes the secrets, which are named by path, out of values. It returns them as references, for a HelmChart's
// own values. A list with a secret in it moves whole, since lists do not merge.
func splitSecrets(values map[string]any, parent string, names map[string]string) (plain, inline map[string]any) {
	plain, inline = map[string]any{}, map[string]any{}
	for key, value := range values {
		path := fields.Child(parent, key)
		child, isMap := value.(map[string]any)
		switch {
		case !hasPathUnder(names, path):
			plain[key] = value
		case isMap:
			rest, moved := splitSecrets(child, path, names)
			if inline[key] = moved; len(rest) > 0 {
				plain[key] = rest
			}
		default:
			inline[key] = fields.MapLeaves(path, value, func(path string, leaf any) any {
				if name, isSecret := names[path]; isSecret {
					return "${secret." + name + "}"
				}
				if text, isText := leaf.(string); isText {
					return likeReference.ReplaceAllString(text, "$$$0")
				}
				return leaf
			})
		}
	}
	return plain, inline
}

var likeReference = regexp.MustCompile(`\$\{[A-Za-z][\w-]*\.[\w-]+\}`)

func hasPathUnder(names map[string]string, parent string) bool {
	for path := range names {
		if fields.Under(path, parent) {
			return true
		}
	}
	return false
}

// addSecret stores the value at a release's path, and returns its name.
func (s *stage) addSecret(id, path, value string) string {
	name := secretName(id, path)
	name = unused(name, "_", func(name string) bool { return s.secrets[name] != "" })
	s.secrets[name] = value
	return name
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

func secretName(id, path string) string {
	words := strings.Split(label(id+"-"+wordStart.ReplaceAllString(path, "$1-$2")), "-")
	return strings.ToUpper(strings.Join(slices.Compact(words), "_"))
}
