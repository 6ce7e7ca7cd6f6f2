package advise

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout/predict"
)

// manyChanges is how many changed resources make one list of a namespace's ReplicaSets cheaper than one for each Deployment.
const manyChanges = 6

// setsPerChange bounds that list. A Deployment keeps up to 11 by default.
const setsPerChange = 20

func hasPrediction(o *model.ObjectChange) bool {
	return o.ID.Is(object.Revisioned...) && (o.NextSpec != nil || o.Action == model.Recreate)
}

// predictRollout says what the change to a workload will do to its pods, and returns the warnings.
func predictRollout(ctx context.Context, c *clusters.Cluster, o *model.ObjectChange, changed int) []string {
	var sets []map[string]any
	// A paused Deployment may have a rollout pending, which only its ReplicaSets show.
	if o.Action != model.Recreate && o.ID.Is(object.Deployment) && (len(causesOf(o)) > 0 || object.Field[bool](o.Live.Object, "spec", "paused")) {
		sets = replicaSetsOf(ctx, c, o.Live, changed)
	}
	return setRollout(o, o.Live.Object, sets)
}

func causesOf(o *model.ObjectChange) (causes []string) {
	for _, d := range o.Differences {
		if fields.Under(d.Path, "spec.template") {
			causes = append(causes, d.Path)
		}
	}
	return causes
}

func setRollout(o *model.ObjectChange, live map[string]any, sets []map[string]any) (warnings []string) {
	p := predict.Recreate(live)
	if o.Action != model.Recreate {
		var err error
		if p, err = predict.Update(live, map[string]any{"spec": o.NextSpec}, sets); err != nil {
			return nil
		}
	}
	p.Causes, o.Rollout = causesOf(o), &p
	if p.Downtime == "" {
		return nil
	}
	return []string{o.ID.String() + ": " + predict.DowntimeWarning(p.Downtime)}
}

// LookAhead starts the lists that Add will need, so that they go beside the dry runs and not after them.
func LookAhead(ctx context.Context, set *clusters.Set, desired *model.Desired, live model.Live) (wait func()) {
	changed := list.Filter(desired.Resources, func(r *model.DesiredResource) bool { return r.Scope == model.Whole })
	var deployments []*model.DesiredObject
	for _, r := range changed {
		deployments = append(deployments, list.Filter(r.Objects, func(o *model.DesiredObject) bool { return o.ID.Is(object.Deployment) && model.Exists(live[o.ID]) })...)
	}
	var lists sync.WaitGroup
	lists.Go(func() {
		parallel.All(deployments, func(o *model.DesiredObject) {
			before := object.Field[map[string]any](live[o.ID].Object, "spec", "template")
			if before != nil && len(fields.Compare(before, fields.Overlay(before, object.Field[map[string]any](o.Body.Content(), "spec", "template")))) > 0 {
				replicaSetsOf(ctx, set.Of(o.Resource), live[o.ID], len(changed))
			}
		})
	})
	return lists.Wait
}

func replicaSetsOf(ctx context.Context, c *clusters.Cluster, deployment *kube.Object, changed int) []map[string]any {
	in := kube.ReplicaSets.In(deployment.GetNamespace())
	var sets map[types.UID][]map[string]any
	if changed >= manyChanges {
		type question struct{ in kube.Collection }
		sets = clusters.Once(c, question{in}, func() map[types.UID][]map[string]any {
			all, complete, err := c.Client.NoRetryOnForbidden().ListUpTo(ctx, in, kube.Whole, setsPerChange*changed)
			if err == nil && !complete {
				return nil // too many
			}
			return byOwner(all)
		})
	}
	if sets == nil {
		selected, _ := c.CachedList(ctx, in, model.SelectorOf(deployment)) // without them, a rollback is shown as a rollout
		sets = byOwner(selected)
	}
	return sets[deployment.GetUID()]
}

func byOwner(objects []*kube.Object) map[types.UID][]map[string]any {
	owned := map[types.UID][]map[string]any{}
	for _, o := range objects {
		for _, owner := range o.GetOwnerReferences() {
			owned[owner.UID] = append(owned[owner.UID], o.Object)
		}
	}
	return owned
}
