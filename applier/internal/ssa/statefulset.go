package ssa

import (
	"context"
	"maps"
	"slices"

	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/normalize"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// swappable are the fields of a StatefulSet that cannot be updated, but that its running pods do not depend on.
var swappable = []string{"volumeClaimTemplates", "podManagementPolicy", "revisionHistoryLimit"}

// swapped returns a copy of base in which the swappable fields that an apply of body would touch are those of source.
func swapped(base, source, body map[string]any, live *kube.Object) map[string]any {
	result, owners := kuberuntime.DeepCopyJSON(base), managers.Of(live)
	spec := object.Field[map[string]any](result, "spec")
	for _, name := range swappable {
		if object.Field[map[string]any](body, "spec")[name] == nil && !owners.WeOwn(fieldpath.MakePathOrDie("spec", name)) {
			continue
		}
		delete(spec, name)
		if value := object.Field[map[string]any](source, "spec")[name]; value != nil {
			spec[name] = kuberuntime.DeepCopyJSONValue(value)
		}
	}
	return result
}

// trySwap finds whether the StatefulSet can take the body by being replaced under its pods. If not, it returns refused.
func (o Object) trySwap(ctx context.Context, body model.Body, live *kube.Object, refused model.DryRun) model.DryRun {
	sent := body.Content()
	next := swapped(live.Object, sent, sent, live)
	// A running pod can neither gain a volume nor lose one.
	if !slices.Equal(slices.Sorted(maps.Keys(templateSizes(live.Object))), slices.Sorted(maps.Keys(templateSizes(next)))) {
		return refused
	}
	answer := o.tryUpdate(ctx, swapped(sent, live.Object, sent, live), live, nil)
	if answer.Err != nil {
		return answer
	}
	if created := o.TryRecreate(ctx, body, nil); created.Err != nil && !kube.IsOverQuota(created.Err) {
		return created
	}
	growth, err := o.tryGrowth(ctx, live, next)
	if err != nil {
		refused.Obstacle = err
		return refused
	}
	if defaulted := o.defaults(ctx, sent); defaulted != nil {
		next = swapped(live.Object, defaulted, sent, live)
	}
	answer.Differences = append(answer.Differences, fields.Compare(live.Object, next)...)
	answer.Workaround, answer.Note = model.SwapStatefulSet, "it is replaced with its pods left running; "+growth
	return answer
}

// Swap gives the live StatefulSet the body's swappable fields, and keeps the rest with its owners, so that no pod
// restarts and the count stays. orphan deletes it and leaves its pods. Every step can be repeated after a cut.
func (o Object) Swap(ctx context.Context, body model.FinalBody, orphan func(live *kube.Object) error) error {
	live, err := o.Client.Get(ctx, o.Ref, kube.Whole)
	if live == nil {
		return err
	}
	next := swapped(live.Object, body.Content(), body.Content(), live)
	// Without these it is no dump, so normalize leaves its owners and annotations.
	for _, name := range []string{"uid", "resourceVersion", "managedFields"} {
		delete(object.Field[map[string]any](next, "metadata"), name)
	}
	if _, err := normalize.Object(next); err != nil {
		return err
	}
	if err := o.growVolumes(ctx, live, next); err != nil {
		return err
	}
	if err := orphan(live); err != nil {
		return err
	}
	if _, err := o.Client.Apply(ctx, o.Ref, next); err != nil {
		return err
	}
	return o.editOwners(ctx, func(_ *kube.Object, all *managers.Shares) bool { *all = managers.Of(live); return true })
}

// CreateWithReplicas makes a workload with a count that the body does not set, and that no later apply resets.
func (o Object) CreateWithReplicas(ctx context.Context, body model.FinalBody, replicas int64) error {
	created, err := o.Client.Apply(ctx, o.Ref, fields.Overlay(body.Content(), map[string]any{"spec": map[string]any{"replicas": replicas}}))
	if err != nil {
		return err
	}
	o.Autoscaled = true
	return o.FixOwnership(ctx, body, created)
}
