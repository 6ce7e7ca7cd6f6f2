package applier

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/internal/rollout"
)

func selectorOf(workload *kube.Object) string {
	selector := labels.Set{}
	for name, value := range object.Field[map[string]any](workload.Object, "spec", "selector", "matchLabels") {
		selector[name], _ = value.(string)
	}
	return selector.String()
}

// manyChanges is how many changed resources make one list of a namespace's ReplicaSets cheaper than one for each Deployment.
const manyChanges = 6

// predict says what the change to a Deployment will do to its pods.
func (r *run) predict(ctx context.Context, i *item, result *kube.Object) {
	var causes []string
	for _, d := range i.differences {
		if fields.Under(d.Path, "spec.template") {
			causes = append(causes, d.Path)
		}
	}
	var sets []map[string]any
	// A paused Deployment may have a rollout pending, which only its ReplicaSets show.
	if len(causes) > 0 || object.Field[bool](i.live.Object, "spec", "paused") {
		selector := selectorOf(i.live)
		if r.writing >= manyChanges {
			selector = ""
		}
		found, _ := r.lists.of(ctx, i.step.site, kube.ReplicaSets.In(i.Namespace), selector) // unseen, a rollback shows as a rollout
		for _, set := range found {
			if slices.ContainsFunc(object.Items(set.Object, "metadata", "ownerReferences"), func(owner map[string]any) bool {
				return owner["uid"] == string(i.live.GetUID())
			}) {
				sets = append(sets, set.Object)
			}
		}
	}
	if p, err := rollout.Predict(i.live.Object, result.Object, sets); err == nil {
		i.rollout = &Rollout{
			Effect: p.Effect, MaxPods: p.MaxPods, MinAvailable: p.MinAvailable,
			Revision: p.Revision, Paused: p.Paused, Causes: causes, Downtime: p.Downtime, Summary: p.Summary,
		}
		for _, warning := range p.Warnings {
			i.warnings = append(i.warnings, i.String()+": "+warning)
		}
	}
}
