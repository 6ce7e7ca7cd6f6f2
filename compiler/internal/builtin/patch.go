package builtin

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/rules"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

// patches reads the patches of a resource.
func (r *resource) patches() []schema.Patch {
	var patches []schema.Patch
	for _, n := range r.spec.Get("patches").Elements() {
		patch, target := n.Get("patch"), n.Get("target")
		text := patch.Text
		if !patch.Is(tree.String) {
			// A stack's values always encode.
			data, _ := json.Marshal(tree.Plain(patch, tree.AsWritten))
			text = string(data)
		}
		patches = append(patches, schema.Patch{Patch: text, Source: n.At, Target: rules.Target(target)})
	}
	return patches
}

// patchesMeaning is what a fingerprint covers of patches.
func patchesMeaning(patches []schema.Patch) []any {
	var meaning []any
	for _, patch := range patches {
		meaning = append(meaning, patch.Target, patchMeaning(patch.Patch))
	}
	return meaning
}

// patchMeaning is a patch less its comments and key order. One that does not parse fails in the render.
func patchMeaning(text string) any {
	documents, err := manifest.Documents("", []byte(text))
	if err != nil {
		return text
	}
	var values []any
	for _, document := range documents {
		values = append(values, document.Value)
	}
	return values
}

// patchObjects lays a workload's patches over its objects. The outputs name those objects, so none may be renamed or removed.
func (w *workload) patchObjects() {
	patches, before := w.patches(), w.plan.Objects
	if len(patches) == 0 {
		return
	}
	marked, late := markLateValues(before)
	objects, err := manifest.Patch(marked, patches)
	if err != nil {
		w.fail(w.spec.Get("patches"), err)
		return
	}
	if !slices.EqualFunc(objects, before, func(a, b schema.Object) bool { return object.KeyOf(a.Body) == object.KeyOf(b.Body) }) {
		w.report.Add(w.spec.Field("patches").Key, "a patch may not rename or delete a workload's object", "write the objects as Manifests instead")
		return
	}
	for i, o := range objects {
		restoreLateValues(o.Body, late)
		objects[i].LateValues = extractLateValues(o.Body)
	}
	w.plan.Objects, w.meaning = objects, append(w.meaning, patchesMeaning(patches)...)
}

// markLateValues puts a mark of its own in place of each late string, since a patch may move it.
func markLateValues(objects []schema.Object) (marked []schema.Object, late map[string]*tree.Node) {
	late = map[string]*tree.Node{}
	for _, o := range objects {
		o.Body = runtime.DeepCopyJSON(o.Body)
		object.ReplaceLeaves(o.Body, func(pointer string, leaf any) any {
			i := slices.IndexFunc(o.LateValues, func(lateValue schema.LateValue) bool { return lateValue.Pointer == pointer })
			if i < 0 {
				return leaf
			}
			mark := "late-" + digest.Of([]any{len(marked), o.LateValues[i]})
			late[mark] = reference.Late(leaf.(string), o.LateValues[i].Parts...)
			return mark
		})
		marked = append(marked, o)
	}
	return marked, late
}

// restoreLateValues puts the late strings back, wherever their marks are now.
func restoreLateValues(body fields, late map[string]*tree.Node) {
	object.ReplaceLeaves(body, func(_ string, leaf any) any {
		if text, _ := leaf.(string); late[text] != nil {
			return late[text]
		}
		return leaf
	})
}
