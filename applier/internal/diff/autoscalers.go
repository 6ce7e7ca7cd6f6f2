package diff

import (
	"cmp"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// markAutoscaled marks the workloads whose replicas an autoscaler sets, whether it is live or in this run, or may set.
// It reports whether it is still unknown if one of them hands its replicas over.
func markAutoscaled(in Input, changes *model.ChangeSet, ask *model.Questions) (undecided bool) {
	type target struct {
		namespace  model.ObjectID
		kind, name string
	}
	scaled := map[target]bool{}
	note := func(namespace model.ObjectID, scaler map[string]any) {
		if ref := object.Field[map[string]any](scaler, "spec", "scaleTargetRef"); ref != nil {
			scaled[target{namespace, cmp.Or(object.Field[string](ref, "kind"), object.Deployment.Kind), object.Field[string](ref, "name")}] = true
		}
	}
	var scalable []*model.ObjectChange
	for _, r := range changes.Resources {
		for _, o := range r.Objects {
			note(o.ID.NamespaceID(), o.Body.Content())
			if o.Action != model.Create && !o.Recheck && model.HasReplicas(o.Live.Object) {
				scalable = append(scalable, o)
			}
		}
	}
	if in.Replan != nil { // another resource's autoscaler was in sight only while the plan was made
		for _, o := range list.Filter(in.Replan.Planned.Objects, func(o *model.ObjectChange) bool { return o.Autoscaled }) {
			scaled[target{o.ID.NamespaceID(), o.ID.Kind, o.ID.Name}] = true
		}
	}
	for namespace, workloads := range list.GroupBy(scalable, func(o *model.ObjectChange) model.ObjectID { return o.ID.NamespaceID() }) {
		scalers, answered := in.Observed.Autoscalers[namespace]
		if !answered {
			ask.Autoscalers = append(ask.Autoscalers, workloads[0].DesiredObject)
			undecided = undecided || slices.ContainsFunc(workloads, dropsReplicas)
		}
		for _, scaler := range scalers.Items {
			id := model.ObjectID{Cluster: namespace.Cluster, Key: object.KeyOf(scaler.Object)}
			if leaving := in.Recorded.Entry(id) != nil && !in.Wanted.Has(id); !leaving {
				note(namespace, scaler.Object)
			}
		}
		for _, o := range workloads {
			o.Autoscaled = scaled[target{namespace, o.ID.Kind, o.ID.Name}] || o.KeptReplicas != nil
			if scalers.Err != nil && !o.Autoscaled && dropsReplicas(o) {
				o.Autoscaled, o.Note = true, "it keeps its running count, since autoscalers cannot be listed: "+scalers.Err.Error()
			}
		}
	}
	return undecided
}

// dropsReplicas reports whether the apply would reset a replica count that Alchemy has sent before.
func dropsReplicas(o *model.ObjectChange) bool {
	return !model.HasReplicas(o.Body.Content()) && managers.OwnsReplicas(o.Live)
}
