// Package advise adds rollout predictions and warnings to a ChangeSet. They do not
// affect the run. A read that fails only loses its advice.
package advise

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Add returns the changes with the advice.
func Add(ctx context.Context, set *clusters.Set, planned *model.ChangeSet) *model.ChangeSet {
	changes := planned.Clone()
	writing := list.Filter(changes.Resources, (*model.ResourceChange).Writes)
	changed := list.Filter(writing, func(r *model.ResourceChange) bool { return r.Scope == model.Whole })
	parallel.All(writing, func(r *model.ResourceChange) {
		var leftover []string
		var looking sync.WaitGroup
		looking.Go(func() { leftover = helmLeftover(ctx, set.Of(r.ID), r) })
		// A rollback that keeps the live secrets knows its bodies.
		predicted := list.Filter(r.Objects, func(o *model.ObjectChange) bool { return hasPrediction(o) && (!r.LacksSecrets || r.Fingerprint != "") })
		warnings := parallel.Map(predicted, func(o *model.ObjectChange) []string {
			return predictRollout(ctx, set.Of(r.ID), o, len(changed))
		})
		looking.Wait()
		for _, warning := range slices.Concat(append(warnings, leftover)...) {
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
	if pod := configUsers(ctx, c, m.ID.Namespace)[m.ID.Key]; pod != "" {
		return m.ID.String() + " is used by running pods, such as " + pod
	}
	return ""
}

// configUsers names, for each ConfigMap and Secret of a namespace, the first running pod that uses it.
func configUsers(ctx context.Context, c *clusters.Cluster, namespace string) map[object.Key]string {
	type question struct{ namespace string }
	return clusters.Once(c, question{namespace}, func() map[object.Key]string {
		users := map[object.Key]string{}
		pods, _ := c.Client.NoRetryOnForbidden().List(ctx, kube.Pods.In(namespace), "", kube.Whole)
		for _, pod := range pods {
			if phase := object.Field[string](pod.Object, "status", "phase"); phase == "Succeeded" || phase == "Failed" {
				continue
			}
			for config := range object.ConfigOf(pod.Object, namespace) {
				users[config] = cmp.Or(users[config], pod.GetName())
			}
		}
		return users
	})
}
