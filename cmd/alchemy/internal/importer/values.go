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

// mapKeys returns a copy of a value with the keys of all its maps passed through change.
func mapKeys[K comparable](value any, change func(key string) K) any {
	switch value := value.(type) {
	case map[string]any:
		changed := map[K]any{}
		for key, child := range value {
			changed[change(key)] = mapKeys(child, change)
		}
		return changed
	case []any:
		changed := make([]any, len(value))
		for n, child := range value {
			changed[n] = mapKeys(child, change)
		}
		return changed
	}
	return value
}

// withKeptDefaults adds to values each recorded default that the chart now has another value for.
func withKeptDefaults(values, recorded, defaults map[string]any) map[string]any {
	all := map[string]any{}
	maps.Copy(all, values)
	for name, now := range defaults {
		then, wasRecorded := recorded[name]
		own, isSet := values[name]
		ownMap, setsMap := own.(map[string]any)
		thenMap, wasMap := then.(map[string]any)
		nowMap, isMap := now.(map[string]any)
		if wasMap && isMap && (setsMap || !isSet) {
			if below := withKeptDefaults(ownMap, thenMap, nowMap); len(below) > 0 {
				all[name] = below
			}
		} else if wasRecorded && !isSet && !reflect.DeepEqual(then, now) {
			all[name] = then
		}
	}
	return all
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
func splitSecrets(values map[string]any, parent string, names map[string]string, e escaper) (plain, inline map[string]any) {
	plain, inline = map[string]any{}, map[string]any{}
	for key, value := range values {
		path := fields.Child(parent, key)
		child, isMap := value.(map[string]any)
		switch {
		case !hasPathUnder(names, path):
			plain[key] = value
		case isMap:
			rest, moved := splitSecrets(child, path, names, e)
			if inline[e.key(key)] = moved; len(rest) > 0 {
				plain[key] = rest
			}
		default:
			inline[e.key(key)] = mapKeys(fields.MapLeaves(path, value, func(path string, leaf any) any {
				if name, isSecret := names[path]; isSecret {
					return "${secret." + name + "}"
				}
				if text, isText := leaf.(string); isText {
					return e.text(text)
				}
				return leaf
			}), e.key)
		}
	}
	return plain, inline
}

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

// words spells any name as lower-case words with hyphens.
func words(name string) string { return label(wordStart.ReplaceAllString(name, "$1-$2")) }

func secretName(id, path string) string {
	return strings.ToUpper(strings.Join(slices.Compact(strings.Split(id+"-"+words(path), "-")), "_"))
}
