package kube

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// listIndex is left out of a path, since the server counts the entries that others made too.
var listIndex = regexp.MustCompile(`\[\d+\]`)

// withoutRefusedNulls copies a custom resource without the nulls for which an apply was rejected. It returns nil if there are none.
// For Helm and kubectl the server drops those itself. The others stay, since a schema may give a null a meaning.
func withoutRefusedNulls(body map[string]any, refusal error) map[string]any {
	refused := map[string]bool{}
	for _, cause := range Causes(refusal) {
		if strings.Contains(cause.Message, "must be of type") && strings.HasSuffix(cause.Message, `"null"`) {
			refused[listIndex.ReplaceAllString("."+cause.Field, "")] = true
		}
	}
	if len(refused) == 0 {
		return nil
	}
	if body = runtime.DeepCopyJSON(body); !dropNulls(body, "", refused) {
		return nil
	}
	return body
}

func dropNulls(value any, path string, refused map[string]bool) (dropped bool) {
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			at := path + "." + listIndex.ReplaceAllString(name, "")
			if child == nil && refused[at] {
				delete(value, name)
				dropped = true
			}
			dropped = dropNulls(child, at, refused) || dropped
		}
	case []any:
		for _, child := range value {
			dropped = dropNulls(child, path, refused) || dropped
		}
	}
	return dropped
}
