package keep

import (
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/wanted"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Protector names a protected resource that has the object, other than as a hook. It is empty if there is none.
func (r Rules) Protector(id model.ObjectID) string {
	for _, recorded := range r.Recorded.EntriesFor(id) {
		if !recorded.Hook && (r.Recorded.Resources[recorded.Resource].Protect || r.Request.Protected.Has(recorded.Resource)) {
			return recorded.Resource
		}
	}
	return ""
}

// IsRetained reports whether the stack, or the object's annotation, says never to delete it. live may be nil.
func (r Rules) IsRetained(id model.ObjectID, live *kube.Object) bool {
	entries := r.Recorded.EntriesFor(id)
	// A controller copies its owner's annotations, as to a ReplicaSet, and that asks for nothing.
	annotated := model.HasKeepPolicy(live) && (len(entries) > 0 || id.Is(object.PVC, object.Volume) || len(live.GetOwnerReferences()) == 0)
	owners := r.Wanted.Owners(id)
	return annotated || slices.ContainsFunc(owners, func(owner wanted.Owner) bool { return owner.Keep }) ||
		(len(owners) == 0 && slices.ContainsFunc(entries, r.Retains))
}
