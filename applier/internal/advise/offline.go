package advise

import (
	"cmp"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout/predict"
	"github.com/alchemy/alchemy/schema"
)

// Offline is Add for a comparison of two plans. What a dry run would tell comes from the rules of the built-in kinds.
func Offline(compared *model.ChangeSet, plan *schema.Plan) *model.ChangeSet {
	changes, autoscaled := compared.Clone(), autoscaledReplicas(plan)
	for _, r := range changes.Resources {
		for _, o := range r.Objects {
			if o.Action != model.Update {
				continue
			}
			if field := immutableChange(o); field != "" {
				o.Action, o.Note = model.Recreate, field+" cannot be changed"
			}
			if !o.ID.Is(object.Revisioned...) {
				continue
			}
			live := maps.Clone(o.Live.Object)
			live["spec"], o.NextSpec = defaultedSpec(live, autoscaled[o.ID.Key]), defaultedSpec(o.Body.Content(), autoscaled[o.ID.Key])
			for _, warning := range setRollout(o, live, nil) {
				r.Warn("%s", warning)
			}
			switch {
			case o.Rollout == nil:
				r.Warn("%s: its spec is not valid, so the effect on its pods is unknown", o.ID)
			case o.ID.Is(object.DaemonSet) && o.Action == model.Update && o.Rollout.Effect == predict.EffectRollout:
				o.Rollout.Summary = "replaces the pod on every node"
			}
		}
	}
	return changes
}

// autoscaledReplicas has the fewest pods of each workload that an autoscaler scales.
func autoscaledReplicas(plan *schema.Plan) map[object.Key]int64 {
	replicas := map[object.Key]int64{}
	for _, r := range plan.Resources {
		for _, o := range r.Objects {
			if key := object.KeyOf(o.Body); key.Group == "autoscaling" && key.Kind == "HorizontalPodAutoscaler" {
				target := object.Field[map[string]any](o.Body, "spec", "scaleTargetRef")
				key.Group, key.Kind, key.Name = object.Deployment.Group, object.Field[string](target, "kind"), object.Field[string](target, "name")
				replicas[key] = object.Field[int64](o.Body, "spec", "minReplicas")
			}
		}
	}
	return replicas
}

// defaultedSpec has the server's defaults for the fields that decide how a workload rolls out.
func defaultedSpec(workload map[string]any, autoscaled int64) map[string]any {
	key, spec := object.KeyOf(workload), map[string]any{}
	field, defaults := "updateStrategy", map[string]any{}
	switch {
	case key.Is(object.Deployment):
		field, defaults = "strategy", map[string]any{"maxSurge": "25%", "maxUnavailable": "25%"}
	case key.Is(object.DaemonSet):
		defaults = map[string]any{"maxSurge": int64(0), "maxUnavailable": int64(1)}
	}
	spec["replicas"] = cmp.Or(autoscaled, 1)
	maps.Copy(spec, object.Field[map[string]any](workload, "spec"))
	if slices.Contains([]string{"", "RollingUpdate"}, object.Field[string](spec, field, "type")) {
		maps.Copy(defaults, object.Field[map[string]any](spec, field, "rollingUpdate"))
		spec[field] = map[string]any{"type": "RollingUpdate", "rollingUpdate": defaults}
	}
	return spec
}
