package ssa

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/model"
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
	if err := o.tryReplacement(ctx, replacementOf(live, sent)); kube.IsOverQuota(err) {
		refused.Obstacle = notAdmitted(err)
		return refused
	} else if err != nil {
		return model.DryRun{Err: err}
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

// replacementOf is the live StatefulSet with the body's swappable fields. The rest stays with its managers, so that no pod restarts.
func replacementOf(live *kube.Object, body map[string]any) *kube.Object {
	next := &kube.Object{Object: swapped(live.Object, body, body, live)}
	delete(next.Object, "status")
	return next
}

// tryReplacement fails unless the server would admit the StatefulSet once the live one is deleted.
func (o Object) tryReplacement(ctx context.Context, next *kube.Object) error {
	body, err := creatable(next)
	if err != nil {
		return err
	}
	refusal := o.TryRecreate(ctx, model.NewBody(body, nil), nil).Err
	if !kube.IsOverQuota(refusal) {
		return refusal
	}
	// The delete frees one StatefulSet, which is enough unless a quota is exceeded already.
	exceeded, err := o.exceededQuotas(ctx)
	if err != nil {
		return fmt.Errorf("%w, and the quotas cannot be read: %w", refusal, err)
	}
	if slices.Contains(exceeded, "count/statefulsets.apps") {
		return refusal
	}
	return nil
}

// Swap grows a StatefulSet's PVCs, and replaces it under its running pods. Every step can be repeated after a kill.
// orphan saves the replacement, and then deletes the live one without its pods.
func (o Object) Swap(ctx context.Context, body model.FinalBody, orphan func(live, next *kube.Object) error) error {
	live, err := o.Client.Get(ctx, o.Ref, kube.Whole)
	if live == nil {
		return err
	}
	next := replacementOf(live, body.Content())
	if err := o.tryReplacement(ctx, next); err != nil {
		return notAdmitted(err)
	}
	if err := o.growVolumes(ctx, live, next.Object); err != nil {
		return err
	}
	if err := orphan(live, next); err != nil {
		return err
	}
	_, err = o.Restore(ctx, next)
	return err
}

// FinishSwap restores the replacement that a killed run saved. This run may want other templates than that one did.
func (o Object) FinishSwap(ctx context.Context, body model.FinalBody, saved *kube.Object) (*kube.Object, error) {
	next := replacementOf(saved, body.Content())
	// A rollback to a smaller template is no obstacle here: the PVCs keep their size, and the StatefulSet must come back.
	if err := o.growVolumes(ctx, saved, next.Object); err != nil && !errors.Is(err, errShrinks) {
		return nil, err
	}
	return o.Restore(ctx, next)
}

func notAdmitted(err error) error {
	return fmt.Errorf("it must be replaced to take this change, and its replacement would not be admitted: %w", err)
}

// CreateWithReplicas creates a workload with a count that the body does not set, and that no later apply resets.
func (o Object) CreateWithReplicas(ctx context.Context, body model.FinalBody, replicas int64) error {
	created, err := o.Client.Apply(ctx, o.Ref, fields.Overlay(body.Content(), map[string]any{"spec": map[string]any{"replicas": replicas}}))
	if err != nil {
		return err
	}
	o.Autoscaled = true
	return o.FixOwnership(ctx, body, created)
}
