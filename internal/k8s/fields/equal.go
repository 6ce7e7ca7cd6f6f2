package fields

import (
	"maps"
	"reflect"
	"slices"
)

// equal is reflect.DeepEqual for the parts of bodies, without its allocations for each map's keys and values.
func equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, alike := b.(map[string]any)
		return alike && (a == nil) == (b == nil) && maps.EqualFunc(a, b, equal)
	case []any:
		b, alike := b.([]any)
		return alike && (a == nil) == (b == nil) && slices.EqualFunc(a, b, equal)
	}
	return reflect.DeepEqual(a, b)
}
