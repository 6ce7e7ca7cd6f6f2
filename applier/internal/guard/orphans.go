package guard

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// refuseOrphanedPods refuses to give up a StatefulSet that an earlier run deleted without its pods, and did not create again.
// Nothing would delete those pods, and without the StatefulSet the guard cannot tell what goes with it.
func (g Guard) refuseOrphanedPods(ctx context.Context, removals []*model.Removal) (refusals []*refusal, err error) {
	for _, m := range removals {
		saved := &kube.Object{}
		if m.Entry.Replacement == nil || !m.Reached || m.Kept.Applies() || model.Exists(m.Live) || saved.UnmarshalJSON(m.Entry.Replacement) != nil {
			continue
		}
		c, err := g.Clusters.Reach(ctx, m.ID.Cluster)
		if err != nil {
			return nil, err
		}
		pods, err := c.Client.List(ctx, kube.Pods.In(m.ID.Namespace), model.SelectorOf(saved), kube.Metadata)
		if err != nil {
			return nil, fmt.Errorf("looking for the pods of %s, which an earlier run did not finish replacing: %w", m.ID.Key, err)
		}
		pods = slices.DeleteFunc(pods, func(pod *kube.Object) bool {
			owner := metav1.GetControllerOf(pod)
			return model.IsTerminating(pod) || !model.IsPodOf(pod, saved) || owner != nil && owner.UID != saved.GetUID()
		})
		if len(pods) > 0 {
			refusals = append(refusals, &refusal{subject: m.ID.String(), message: fmt.Sprintf(
				"an earlier run did not finish replacing %s, and nothing would delete its pods, such as %s: first run `%s` with %s in the stack, or delete the pods",
				m.ID.Key, pods[0].GetName(), g.Request.Suggest("apply"), m.Resource)})
		}
	}
	return refusals, nil
}
