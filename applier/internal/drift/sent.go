package drift

import (
	"maps"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
)

// withSentFieldsOnly is the change less the values that a dry run got from admission, such as a webhook's timestamp.
// A value that the apply would remove stays: Alchemy owns it, or the map or list that holds it.
func withSentFieldsOnly(o *model.ObjectChange) *model.ObjectChange {
	if len(o.Differences) == 0 {
		return o
	}
	// Others' entries shift the positions in a list, so those are not compared.
	sent := list.Map(slices.Collect(maps.Keys(fields.Leaves(withEmptiesAsLeaves(o.Body.Content()).(map[string]any)))), fields.WithoutPositions)
	rest := *o
	rest.Differences = list.Filter(o.Differences, func(d fields.Difference) bool {
		changed := fields.WithoutPositions(d.Path)
		return d.After == nil || slices.ContainsFunc(sent, func(path string) bool { return fields.Under(path, changed) })
	})
	return &rest
}

// withEmptiesAsLeaves returns a copy with nil for each empty map and list, so that fields.Leaves has their paths too.
func withEmptiesAsLeaves(value any) any {
	switch value := value.(type) {
	case map[string]any:
		if len(value) == 0 {
			return nil
		}
		changed := make(map[string]any, len(value))
		for name, child := range value {
			changed[name] = withEmptiesAsLeaves(child)
		}
		return changed
	case []any:
		if len(value) == 0 {
			return nil
		}
		return list.Map(value, withEmptiesAsLeaves)
	}
	return value
}
