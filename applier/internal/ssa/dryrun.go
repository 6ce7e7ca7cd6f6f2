package ssa

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// TryCreate applies the body, as a dry run, where there is no object.
func (o Object) TryCreate(ctx context.Context, body model.Body, freedPorts []int64) model.DryRun {
	_, err := o.Client.TryApply(ctx, o.Ref, withoutNodePorts(body.Content(), freedPorts))
	return model.DryRun{Err: err}
}

// TryRecreate tries the body as if the live object were gone. The server validates it before it finds the name taken.
func (o Object) TryRecreate(ctx context.Context, body model.Body, freedPorts []int64) model.DryRun {
	_, err := o.Client.TryCreate(ctx, o.Ref.Collection, withoutNodePorts(body.Content(), freedPorts))
	if apierrors.IsAlreadyExists(err) {
		err = nil
	}
	return model.DryRun{Err: err}
}

// TryInPlaceOf tries the body as if it took the place of another object of its kind.
func (o Object) TryInPlaceOf(ctx context.Context, body model.Body, name string) model.DryRun {
	body = body.WithContent(fields.Overlay(body.Content(), map[string]any{"metadata": map[string]any{"name": name}}))
	answer := o.TryRecreate(ctx, body, nil)
	if !kube.IsOverQuota(answer.Err) {
		return answer
	}
	// An update is charged only for what it adds. With a quota exceeded already, the old object could not even be restored.
	if exceeded, err := o.exceededQuotas(ctx); err == nil && len(exceeded) == 0 {
		_, answer.Err = o.Client.TryApply(ctx, o.Ref.Named(name), body.Content())
	}
	return answer
}

// exceededQuotas names the resources of which the namespace uses more than a quota allows.
func (o Object) exceededQuotas(ctx context.Context) (exceeded []string, err error) {
	quotas, err := o.Client.NoRetryOnForbidden().List(ctx, kube.Quotas.In(o.Ref.Namespace), "", kube.Whole)
	for _, quota := range quotas {
		for name := range object.Field[map[string]any](quota.Object, "status", "hard") {
			amount := func(part string) *resource.Quantity {
				quantity, _ := resource.ParseQuantity(object.Field[string](quota.Object, "status", part, name)) // absent is zero
				return &quantity
			}
			if amount("used").Cmp(*amount("hard")) > 0 {
				exceeded = append(exceeded, name)
			}
		}
	}
	return exceeded, err
}

// TryUpdate finds what applying the body would change in the live object.
func (o Object) TryUpdate(ctx context.Context, body model.Body, live *kube.Object, freedPorts []int64) model.DryRun {
	return o.tryUpdate(ctx, body.Content(), live, freedPorts)
}

// TryWorkaround looks for a way past the refusal of an update. If there is none, it returns refused.
func (o Object) TryWorkaround(ctx context.Context, body model.Body, live *kube.Object, refused model.DryRun) model.DryRun {
	switch {
	case o.key().Is(object.StatefulSet) && len(refused.Immutable) > 0:
		return o.trySwap(ctx, body, live, refused)
	case o.key().Is(object.CRD) && apierrors.IsInvalid(refused.Err):
		return o.tryRewrite(ctx, body, live, refused)
	}
	return refused
}

func (o Object) tryUpdate(ctx context.Context, body map[string]any, live *kube.Object, freedPorts []int64) model.DryRun {
	live, result, err := o.tryOnLatest(ctx, body, live, freedPorts)
	if err != nil {
		return model.DryRun{Err: err, Immutable: ImmutableFields(err)}
	}
	if o.staysHeadless(body, live, result) {
		return model.DryRun{Err: errors.New("the server would keep clusterIP: None"), Immutable: []string{"spec.clusterIP"}}
	}
	o.resolveConflicts(body, live, result)
	o.removeReclaimed(result)
	emptied := emptiedPaths(body, live)
	setEach(result.Object, body, emptied, emptyOf)
	answer := model.DryRun{Live: live, Differences: fields.Compare(live.Object, result.Object), Note: emptiedNote(body, emptied)}
	if len(answer.Differences) > 0 && o.key().Is(object.Workloads...) {
		answer.NextSpec = object.Field[map[string]any](result.Object, "spec")
	}
	return answer
}

// tryOnLatest returns a dry run's result, and a live object that it can be compared with. What a
// controller writes between the read and the dry run would otherwise show as a change of Alchemy's.
func (o Object) tryOnLatest(ctx context.Context, body map[string]any, live *kube.Object, freedPorts []int64) (latest, result *kube.Object, err error) {
	for range 4 {
		tried := o.withOwnershipFixed(body, live)
		setEach(tried, live.Object, emptiedPaths(body, live), kuberuntime.DeepCopyJSONValue)
		result, err = o.Client.TryApply(ctx, o.Ref, withoutNodePorts(keepingEmptyStructs(tried, live), freedPorts))
		if err != nil || result.GetResourceVersion() == live.GetResourceVersion() || len(fields.Compare(live.Object, result.Object)) == 0 {
			break
		}
		latest, err = o.Client.Get(ctx, o.Ref, kube.Whole)
		if latest == nil || len(fields.Compare(live.Object, latest.Object)) == 0 {
			break
		}
		live = latest
	}
	return live, result, err
}

// withoutNodePorts leaves the given ports out of a dry run, where their refusal would hide any other.
func withoutNodePorts(body map[string]any, ports []int64) map[string]any {
	if len(ports) == 0 {
		return body
	}
	body = kuberuntime.DeepCopyJSON(body)
	for _, holder := range append(object.Items(body, "spec", "ports"), object.Field[map[string]any](body, "spec")) {
		for _, field := range []string{"nodePort", "healthCheckNodePort"} {
			if slices.Contains(ports, object.Field[int64](holder, field)) {
				delete(holder, field)
			}
		}
	}
	return body
}
