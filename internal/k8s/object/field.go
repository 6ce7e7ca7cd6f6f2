package object

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// Field is the value at path, not copied, or zero if it is absent or of another type.
func Field[T string | bool | int64 | []any | map[string]any](body map[string]any, path ...string) T {
	found, _, _ := unstructured.NestedFieldNoCopy(body, path...)
	value, _ := found.(T)
	return value
}

// Items is the maps in the list at path, not copied.
func Items(body map[string]any, path ...string) []map[string]any {
	var items []map[string]any
	for _, item := range Field[[]any](body, path...) {
		if fields, ok := item.(map[string]any); ok {
			items = append(items, fields)
		}
	}
	return items
}

// PodTemplate is the map of a body that holds a pod's metadata and spec, or nil.
func PodTemplate(body map[string]any) map[string]any {
	switch key := KeyOf(body); {
	case key.Is(Pod):
		return body
	case key.Is(CronJob):
		return Field[map[string]any](body, "spec", "jobTemplate", "spec", "template")
	case key.Is(kindsOf("", "PodTemplate")...):
		return Field[map[string]any](body, "template")
	case key.Is(Workloads...), key.Is(kindsOf("", "ReplicationController")...):
		return Field[map[string]any](body, "spec", "template")
	}
	return nil
}
