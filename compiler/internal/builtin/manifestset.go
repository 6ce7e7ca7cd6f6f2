package builtin

import (
	"context"

	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

func expandManifestSet(_ context.Context, r *resource) {
	path := r.spec.Get("path")
	encrypted := r.encrypted()
	objects, err := encrypted.Reader(r.decryptScope()).Read(userfile.Path(r.dir, path.Text))
	if err == nil {
		objects, err = manifest.Patch(objects, r.patches())
	}
	if err == nil {
		err = encrypted.ExtractFromObjects(objects)
	}
	if err != nil {
		r.fail(path, err)
		return
	}
	// The objects are hashed as a set, so that renaming a file or moving a document is no change.
	digests := map[string]bool{}
	for _, o := range objects {
		if namespaced, known := object.BuiltinScope(object.KeyOf(o.Body).GroupKind()); known {
			object.Place(o.Body, namespaced, r.plan.Namespace)
		}
		digests[digest.Of(o.Body)] = true
	}
	r.plan.Identity, r.plan.Objects, r.meaning = r.plan.Kind, objects, []any{digests}
	r.plan.Encrypted = encrypted.Files
	for _, o := range objects {
		// Their values are compared in this order.
		if len(o.LateValues) > 0 {
			r.meaning = append(r.meaning, object.KeyOf(o.Body).String(), lateValuesMeaning(o.LateValues))
		}
	}
	r.outputs = map[string]*tree.Node{"namespace": r.spec.Get("namespace")}
}
