package rollout

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/k8s/fields"
)

// Change is one field of a pod template before and after. A side is absent where the field is.
type Change struct {
	// Path is such as spec.template.spec.containers[web].image.
	Path   string          `json:"path"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

func changesBetween(before, after *corev1.PodTemplateSpec) ([]Change, error) {
	var sides [2]map[string]json.RawMessage
	for i, template := range []*corev1.PodTemplateSpec{before, after} {
		body, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
		if err != nil {
			return nil, err
		}
		sides[i] = map[string]json.RawMessage{}
		flatten("spec.template", body, sides[i])
	}
	paths := maps.Clone(sides[0])
	maps.Copy(paths, sides[1])
	changes := []Change{}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		if !bytes.Equal(sides[0][path], sides[1][path]) {
			changes = append(changes, Change{path, sides[0][path], sides[1][path]})
		}
	}
	return changes, nil
}

// flatten goes down to single values, but not into a list whose entries have no names, such as args.
func flatten(path string, value any, leaves map[string]json.RawMessage) {
	if children, ok := value.(map[string]any); ok && len(children) > 0 {
		for name, child := range children {
			flatten(fields.Child(path, name), child, leaves)
		}
		return
	}
	list, _ := value.([]any)
	paths, named := fields.Entries(path, list)
	if !named || len(list) == 0 {
		leaves[path], _ = json.Marshal(value) // it came from JSON
		return
	}
	for n, entry := range list {
		delete(entry.(map[string]any), "name")
		flatten(paths[n], entry, leaves)
	}
}
