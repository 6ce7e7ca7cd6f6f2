package resolve

import (
	"errors"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// relate infers the resources' edges, and refuses an object that is declared twice in different ways.
func relate(resources []*model.DesiredResource) error {
	written, changing := map[string][]string{}, map[string]bool{}
	providers := chooseCRDCopies(resources)
	var made []object.Declared
	for _, r := range resources {
		written[r.ID], changing[r.ID] = r.Spec.DependsOn, r.Scope == model.Whole || r.FollowsChange
		made = append(made, declaredBy(r)...)
	}
	relations := object.Relate(written, made)
	for _, r := range resources {
		for _, id := range slices.Concat(r.ReadsFrom, providers[r.ID]) {
			relations.FollowIfPossible(r.ID, id)
		}
	}
	for _, r := range resources {
		r.After, r.Early, r.Objects = relations.Edges[r.ID], relations.Early[r.ID], distinct(r.Objects)
		r.FollowsChange = slices.ContainsFunc(r.After, func(id string) bool { return changing[id] })
	}
	return errors.Join(list.Map(relations.Duplicates, func(d object.Duplicate) error { return d })...)
}

// declaredBy describes a resource's objects by their digests, which the state has for those that it does not write.
func declaredBy(r *model.DesiredResource) []object.Declared {
	content := func(digest string, known bool) map[string]any {
		if !known {
			return nil
		}
		return map[string]any{"digest": digest}
	}
	if r.Scope != model.Whole {
		return list.Map(r.Entries(), func(entry *state.Entry) object.Declared {
			return object.Declared{
				Resource: r.ID, Cluster: entry.Cluster, Key: entry.Key, Defines: entry.Defines, Source: r.Spec.Source,
				Optional: r.Spec.Chart != nil && entry.Is(object.CRD), Body: content(entry.Digest, entry.Digest != "" && r.Scope != model.Unselected && !entry.Hook),
			}
		})
	}
	made := list.Map(r.Objects, func(o *model.DesiredObject) object.Declared {
		return object.Declared{
			Resource: r.ID, Cluster: o.ID.Cluster, Key: o.ID.Key, Defines: o.Defines, Source: o.Source,
			Optional: o.InCRDsFolder && o.ID.Is(object.CRD), Body: content(o.Digest, !o.Body.HasPlaceholders() && o.Hook == nil),
		}
	})
	for _, o := range r.Left {
		made = append(made, object.Declared{Resource: r.ID, Cluster: o.ID.Cluster, Key: o.ID.Key, Defines: o.Defines, Source: o.Source})
	}
	for _, id := range r.KeptByLookup() {
		made = append(made, object.Declared{Resource: r.ID, Cluster: id.Cluster, Key: id.Key, Source: r.Spec.Source})
	}
	if r.Pending {
		made = append(made, object.Declared{Resource: r.ID, Cluster: r.Cluster.Label, Key: object.Key{Namespace: r.Spec.Namespace}})
	}
	return made
}

// distinct drops a resource's second copy of an object, unless one is a hook: a chart may render an object early, and again later.
func distinct(objects []*model.DesiredObject) []*model.DesiredObject {
	seen := map[model.ObjectID]bool{}
	return list.Filter(objects, func(o *model.DesiredObject) bool {
		repeated := seen[o.ID] && o.Hook == nil
		seen[o.ID] = seen[o.ID] || o.Hook == nil
		return !repeated
	})
}
