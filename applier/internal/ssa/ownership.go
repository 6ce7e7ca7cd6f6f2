package ssa

import (
	"context"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// FixOwnership moves the ownership of fields just before an apply, so that the
// apply itself removes what is in its way, or leaves what it should, in one change.
func (o Object) FixOwnership(ctx context.Context, final model.FinalBody, live *kube.Object) error {
	body := final.Content()
	if len(o.foreignConflicts(body, live)) == 0 && !o.handsOverReplicas(body, live) {
		return nil
	}
	return o.editOwners(ctx, func(live *kube.Object, all *managers.Shares) bool {
		for _, c := range o.foreignConflicts(body, live) {
			field := fieldpath.NewSet(c.path)
			for _, s := range *all {
				s.Fields = s.Fields.RecursiveDifference(field).Difference(field)
			}
			all.Ours(apiVersionOf(body)).Fields.Insert(c.path)
		}
		if o.handsOverReplicas(body, live) {
			all.Named(kube.FieldManager+"-handover", metav1.ManagedFieldsOperationUpdate, apiVersionOf(body)).Fields.Insert(managers.Replicas)
		}
		return true
	})
}

// handsOverReplicas reports whether the apply would reset a count that an autoscaler is to keep.
func (o Object) handsOverReplicas(body map[string]any, live *kube.Object) bool {
	return o.Autoscaled && !model.HasReplicas(body) && managers.OwnsReplicas(live)
}

// withOwnershipFixed is the body as it can be tried before FixOwnership: where a fix is needed, it has what is live.
func (o Object) withOwnershipFixed(body map[string]any, live *kube.Object) map[string]any {
	body = kuberuntime.DeepCopyJSON(body)
	for _, c := range o.foreignConflicts(body, live) {
		clear(c.sent)
		maps.Copy(c.sent, c.live)
	}
	if spec := object.Field[map[string]any](body, "spec"); spec != nil && o.handsOverReplicas(body, live) {
		spec["replicas"] = object.Field[int64](live.Object, "spec", "replicas")
	}
	return body
}

// resolveConflicts makes in a dry run's result the changes that withOwnershipFixed left out.
func (o Object) resolveConflicts(body map[string]any, live, result *kube.Object) {
	if len(o.foreignConflicts(body, live)) == 0 {
		return
	}
	for _, c := range conflicts("", nil, body, result.Object) {
		field := c.path[len(c.path)-1].FieldName
		if field == nil {
			replacePort(c.sent, c.live)
			continue
		}
		delete(c.live, *field)
		maps.Copy(c.live, fields.Overlay(c.live, c.sent))
	}
}

// contended outlasts a controller that writes an object's status many times in a row, as during a rollout.
var contended = wait.Backoff{Steps: 15, Duration: 10 * time.Millisecond, Factor: 1.4, Jitter: 1}

// editOwners changes who owns the object's fields, and no value. edit reports whether there is anything to change.
func (o Object) editOwners(ctx context.Context, edit func(live *kube.Object, all *managers.Shares) bool) error {
	return retry.RetryOnConflict(contended, func() error {
		live, err := o.Client.Get(ctx, o.Ref, kube.Whole)
		if live == nil {
			return err
		}
		all := managers.Of(live)
		if !edit(live, &all) {
			return nil
		}
		entries, err := all.Entries()
		if err != nil {
			return err
		}
		return o.Client.SetManagers(ctx, o.Ref, live.GetResourceVersion(), entries)
	})
}
