package rollout

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/object"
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

func flatten(path string, value any, leaves map[string]json.RawMessage) {
	if fields, ok := value.(map[string]any); ok && len(fields) > 0 {
		for key, field := range fields {
			if strings.ContainsAny(key, "./") {
				flatten(path+"["+strconv.Quote(key)+"]", field, leaves)
			} else {
				flatten(path+"."+key, field, leaves)
			}
		}
		return
	}
	if items, ok := value.([]any); ok && len(items) > 0 {
		if first, ok := items[0].(map[string]any); ok && object.Field[string](first, "name") != "" {
			for _, item := range items {
				fields, _ := item.(map[string]any)
				name := object.Field[string](fields, "name")
				delete(fields, "name")
				flatten(path+"["+name+"]", fields, leaves)
			}
			return
		}
	}
	leaves[path], _ = json.Marshal(value)
}
