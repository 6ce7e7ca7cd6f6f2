package applier

import (
	"context"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
)

// findAutoscalers marks the workloads whose replicas an autoscaler sets, be it live or in this run.
func (r *run) findAutoscalers(ctx context.Context, steps []*step) {
	type target struct{ cluster, namespace, kind, name string }
	scaled := map[target]bool{}
	note := func(cluster string, scaler map[string]any) {
		kind := object.Field[string](scaler, "spec", "scaleTargetRef", "kind")
		if kind == "" {
			kind = object.Deployment.Kind
		}
		scaled[target{cluster, object.KeyOf(scaler).Namespace, kind, object.Field[string](scaler, "spec", "scaleTargetRef", "name")}] = true
	}
	var scalable []*item
	for _, s := range r.visible(steps) {
		for _, i := range s.items {
			if object.Field[map[string]any](i.Body, "spec", "scaleTargetRef") != nil {
				note(i.cluster, i.Body)
			}
			if i.action != Create && object.Field[map[string]any](i.live.Object, "spec")["replicas"] != nil {
				scalable = append(scalable, i)
			}
		}
	}
	scalers := func(i *item) []*kube.Object {
		found, _ := r.lists.of(ctx, i.step.site, kube.Autoscalers.In(i.Namespace), "")
		return found
	}
	all(scalable, func(i *item) { scalers(i) })
	noted := map[place]bool{}
	for _, i := range scalable {
		if !noted[i.namespace()] {
			noted[i.namespace()] = true
			for _, scaler := range scalers(i) {
				if !r.isLeaving(place{i.cluster, object.KeyOf(scaler.Object)}) {
					note(i.cluster, scaler.Object)
				}
			}
		}
		i.autoscaled = i.autoscaled || scaled[target{i.cluster, i.Namespace, i.Kind, i.Name}]
	}
}

func (r *run) isLeaving(at place) bool { return r.claimed[at] != nil && len(r.wanted.by(at)) == 0 }
