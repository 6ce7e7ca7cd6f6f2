package history

import (
	"fmt"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/outputs"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// changedFields names the outputs that now come from another field or object, since their users show only the reference.
func changedFields(earlier, later *schema.Plan) (notes []string) {
	before, after := fieldSources(earlier), fieldSources(later)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if before[name] != "" && before[name] != after[name] {
			notes = append(notes, fmt.Sprintf("${%s} is now %s, and was %s", name, after[name], before[name]))
		}
	}
	return notes
}

func fieldSources(plan *schema.Plan) map[string]string {
	sources := map[string]string{}
	for _, r := range plan.Resources {
		for name, output := range r.Outputs {
			if len(output.Parts) == 1 && output.Parts[0].IsField() && output.Parts[0].Resource == r.ID {
				key, _ := outputs.ObjectOf(&r)
				sources[r.ID+"."+name] = output.Parts[0].Text + " of " + key.String()
			}
		}
	}
	return sources
}

// isExisting reports whether an Existing of the plan names the object, which an apply then keeps.
func isExisting(plan *schema.Plan, key object.Key) bool {
	return slices.ContainsFunc(plan.Resources, func(r schema.Resource) bool {
		if r.Existing == nil {
			return false
		}
		named, _ := outputs.ObjectOf(&r)
		return named.GroupKind() == key.GroupKind() && named.Name == key.Name && (key.Namespace == "" || key.Namespace == named.Namespace)
	})
}
