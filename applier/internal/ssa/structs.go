package ssa

import (
	"slices"

	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// keepingEmptyStructs is a workload's body with a null for each field that it drops from a struct which it leaves empty, as in
// `securityContext: {}`. Otherwise the server drops the struct too, and the next apply puts it back, which rolls the pods.
// Alchemy goes on owning those fields, so every later apply sends the same. live may be nil, or only metadata.
func keepingEmptyStructs(body map[string]any, live *kube.Object) map[string]any {
	if live == nil || !object.KeyOf(body).Is(object.Workloads...) {
		return body
	}
	all := managers.Of(live)
	var dropped []fieldpath.Path
	for path := range all.Ours(apiVersionOf(body)).Fields.All() {
		for n, element := range path {
			holder, _ := fields.Follow(body, path[:n])
			if value, isMap := holder.(map[string]any); isMap && len(value) == 0 && element.FieldName != nil && entriesOnlyOurs(all, path[:n]) > 0 {
				dropped = append(dropped, slices.Clone(path[:n+1]))
			}
		}
	}
	if len(dropped) == 0 {
		return body
	}
	// In a map of strings, a null would be an entry with empty text. The Go type has no such map when it is empty.
	typed, body := throughGoType(body), kuberuntime.DeepCopyJSON(body)
	for _, path := range list.Filter(dropped, func(path fieldpath.Path) bool { return fieldAt(typed, path).holder != nil }) {
		field := fieldAt(body, path)
		field.holder[field.name] = nil
	}
	return body
}

// throughGoType is a body as the server reads it. It is nil if it does not fit its type, which the server will report.
func throughGoType(body map[string]any) map[string]any {
	typed, err := scheme.Scheme.New((&kube.Object{Object: body}).GroupVersionKind())
	if err != nil || kuberuntime.DefaultUnstructuredConverter.FromUnstructured(body, typed) != nil {
		return nil
	}
	content, _ := kuberuntime.DefaultUnstructuredConverter.ToUnstructured(typed) // a built-in type always encodes
	return content
}
