// Package advise adds to a ChangeSet what changes nothing about the run: rollout
// predictions and warnings. A look at the cluster that fails only costs its advice.
package advise

import (
	"context"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
)

// Add returns the changes with the advice.
func Add(ctx context.Context, set *clusters.Set, planned *model.ChangeSet) *model.ChangeSet {
	changes := planned.Clone()
	writing := list.Filter(changes.Resources, func(r *model.ResourceChange) bool { return r.Writes() })
	parallel.All(writing, func(r *model.ResourceChange) {
		changed := list.Filter(r.Objects, func(o *model.ObjectChange) bool { return o.ID.Is(object.Deployment) && o.Result != nil })
		warnings := parallel.Map(changed, func(o *model.ObjectChange) []string {
			return predict(ctx, set.Of(r.ID), o, len(writing) >= manyChanges)
		})
		for _, warning := range slices.Concat(warnings...) {
			r.Warn("%s", warning)
		}
	})
	parallel.All(list.Filter(changes.Removals(), (*model.Removal).Deletes), func(m *model.Removal) {
		m.Warning = warningOf(ctx, set, m)
	})
	return changes
}

func warningOf(ctx context.Context, set *clusters.Set, m *model.Removal) string {
	if m.ID.Is(object.Job) && object.Field[int64](m.Live.Object, "status", "active") > 0 {
		return m.ID.String() + " is still running, and deleting it stops it"
	}
	if !m.ID.Is(object.ConfigMap, object.Secret) {
		return ""
	}
	c, err := set.Reach(ctx, m.ID.Cluster)
	if err != nil {
		return ""
	}
	pods, _ := c.CachedList(ctx, kube.Pods.In(m.ID.Namespace), "")
	for _, pod := range pods {
		phase := object.Field[string](pod.Object, "status", "phase")
		if phase != "Succeeded" && phase != "Failed" && mentions(pod.Object["spec"], m.ID.Key) {
			return m.ID.String() + " is used by running pods, such as " + pod.GetName()
		}
	}
	return ""
}

// references says, for each kind, which field of which part of a pod's spec names such an object.
var references = map[string]map[string]string{
	object.ConfigMap.Kind: {"configMap": "name", "configMapRef": "name", "configMapKeyRef": "name"},
	object.Secret.Kind:    {"secret": "secretName", "secretRef": "name", "secretKeyRef": "name"},
}

func mentions(value any, key object.Key) bool {
	var children []any
	switch value := value.(type) {
	case map[string]any:
		for part, field := range references[key.Kind] {
			if object.Field[string](value, part, field) == key.Name || object.Field[string](value, part, "name") == key.Name {
				return true
			}
		}
		children = slices.Collect(maps.Values(value))
	case []any:
		children = value
	}
	return slices.ContainsFunc(children, func(child any) bool { return mentions(child, key) })
}
