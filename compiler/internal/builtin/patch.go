package builtin

import (
	"encoding/json"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// patches reads the patches of a ManifestSet or a HelmChart.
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
		patches = append(patches, schema.Patch{Patch: text, Source: n.At, Target: schema.PatchTarget{
			Group:              target.Get("group").String(),
			Version:            target.Get("version").String(),
			Kind:               target.Get("kind").String(),
			Name:               target.Get("name").String(),
			Namespace:          target.Get("namespace").String(),
			LabelSelector:      target.Get("labelSelector").String(),
			AnnotationSelector: target.Get("annotationSelector").String(),
		}})
	}
	return patches
}
