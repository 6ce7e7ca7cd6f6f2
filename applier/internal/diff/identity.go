package diff

import (
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// markNewIdentity restarts a running Deployment that gains an identity, unless its pods roll anyway.
func markNewIdentity(r *model.ResourceChange) {
	if r.Scope != model.Whole || len(r.CloudChanges) == 0 || r.Spec.Workload.Identity == nil {
		return
	}
	// What ties the identity to the pods is the last thing that a cloud creates.
	r.NewIdentity = r.CloudChanges[len(r.CloudChanges)-1].Action == model.Create || (r.Record != nil && r.Record.NewIdentity)
	for _, o := range r.Objects {
		rolls := o.Action == model.Create || o.Action == model.Recreate ||
			slices.ContainsFunc(o.Differences, func(d fields.Difference) bool { return fields.Under(d.Path, "spec.template") })
		if r.NewIdentity && o.ID.Is(object.Deployment) && !rolls {
			o.Restart, o.Note = true, "its pods are restarted, since only new pods get the identity"
			if o.Action == model.None {
				o.Action = model.Update
			}
		}
	}
}
