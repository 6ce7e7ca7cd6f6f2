package builtin

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// patched lays podTemplate over the generated template, as a strategic merge patch.
func (w *workload) patched(generated fields) fields {
	patch := w.spec.Field("podTemplate")
	if patch.Value == nil {
		return generated
	}
	merged, err := mergeTemplate(tree.Plain(generated, keepLate).(fields), tree.Plain(patch.Value, keepLate).(fields))
	if err != nil {
		w.report.Add(patch.Key, "cannot be merged: "+err.Error(), "each container, volume and variable needs its name, and each field the type that it has in a pod")
		return generated
	}
	// The merge puts the patch's entries first. But kubectl takes the first
	// container for the main one, and $(NAME) sees only earlier variables.
	containers := object.Field[[]any](merged, "spec", "containers")
	keepFirst(containers, []any{fields{"name": w.name.Text}})
	if len(containers) > 0 {
		main, _ := containers[0].(fields)
		keepFirst(object.Field[[]any](main, "env"), object.Field[[]any](w.container, "env"))
	}
	return merged
}

func mergeTemplate(template, patch fields) (merged fields, err error) {
	// The library panics where a name, which it compares, is a map or a list.
	defer func() {
		if recover() != nil {
			err = errors.New("a list has an entry of the wrong type")
		}
	}()
	return strategicpatch.StrategicMergeMapPatch(template, patch, corev1.PodTemplateSpec{})
}

// keepFirst moves the entries that have the names of those in first to the front, in that order.
func keepFirst(list, first []any) {
	rank := func(entry any) int {
		if i := slices.IndexFunc(first, func(other any) bool { return tree.NameOf(other) == tree.NameOf(entry) }); i >= 0 {
			return i
		}
		return len(first)
	}
	slices.SortStableFunc(list, func(a, b any) int { return rank(a) - rank(b) })
}

// addWithTemplate adds the object that wrap makes around the patched template.
func (w *workload) addWithTemplate(wrap func(template any) fields, generated, patched fields) int {
	if patch := w.spec.Get("podTemplate"); patch != nil && w.tracing {
		return w.add(wrap(patched), wrap(patch), wrap(generated))
	}
	return w.add(wrap(patched))
}
