package builtin

import (
	"cmp"
	"context"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

func expandManifest(_ context.Context, r *resource) {
	written := r.spec.Get("manifest")
	apiVersion, kind, metadata := written.Get("apiVersion"), written.Get("kind"), written.Get("metadata")
	version, ok := r.groupVersion(apiVersion)
	if !ok {
		return
	}
	// "annotations:" with nothing after it means no annotations.
	metadata = tree.NewMap(metadata.At, slices.DeleteFunc(slices.Clone(metadata.Fields), func(f tree.Field) bool { return f.Value.Is(tree.Null) }))
	r.plan.Namespace = cmp.Or(metadata.Get("namespace").String(), r.plan.Namespace)
	key := object.Key{Group: version.Group, Kind: kind.Text, Namespace: r.plan.Namespace, Name: metadata.Get("name").Text}
	switch namespaced, known := object.BuiltinScope(key.GroupKind()); {
	case known && !namespaced:
		key.Namespace, metadata = "", metadata.With("namespace", nil)
	case known && metadata.Get("namespace").String() == "":
		metadata = metadata.With("namespace", r.text(key.Namespace))
	}
	index := r.add(written.With("metadata", metadata))
	declared := &r.plan.Objects[index]
	declared.Source = r.spec.Field("manifest").Key.At

	r.plan.Identity = apiVersion.Text + " " + key.String()
	r.outputs = map[string]*tree.Node{
		"apiVersion": apiVersion, "kind": kind, "name": metadata.Get("name"), "namespace": r.text(key.Namespace),
		"uid":    r.lateOutput("uid", schema.Part{Kind: schema.PartUID, Resource: r.plan.ID, Object: index}),
		"digest": r.lateOutput("digest", schema.Part{Kind: schema.PartDigest, Resource: r.plan.ID, Object: index}),
	}
	// A Secret's digest is keyed at apply time, so that it gives no way to guess the content.
	if len(declared.LateValues) == 0 && !key.Is(object.Secret) {
		r.outputs["digest"] = r.text(digest.Of(declared.Body)[:digestLength])
	}
	r.addFieldOutputs(key, *declared)
}

// digestLength lets a digest go in a label too.
const digestLength = 32
