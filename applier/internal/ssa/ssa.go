// Package ssa works on one object with server-side apply: dry runs, applies,
// and the fixes for what the server would refuse. Deletes are package guard's.
package ssa

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
)

// Object is one object at its address.
type Object struct {
	Client *kube.Client
	Ref    kube.Ref
	// Autoscaled means that an autoscaler sets its replicas.
	Autoscaled bool
	// Reclaimed is set for a dry run that comes before Reclaim.
	Reclaimed managers.Shares
	// Live is the object that an apply updates, or its metadata, if it was read.
	Live *kube.Object
}

func (o Object) key() object.Key {
	return object.Key{Group: o.Ref.Group, Kind: o.Ref.Kind, Namespace: o.Ref.Namespace, Name: o.Ref.Name}
}

func apiVersionOf(body map[string]any) string { return object.Field[string](body, "apiVersion") }

// Apply sends the body, and returns the object's metadata, or all of a workload. It is the only way in which a body is written.
func (o Object) Apply(ctx context.Context, body model.FinalBody) (*kube.Object, error) {
	content := keepingEmptyStructs(body.Content(), o.Live)
	if o.key().Is(object.Revisioned...) {
		return o.Client.ApplyWhole(ctx, o.Ref, content)
	}
	return o.Client.Apply(ctx, o.Ref, content)
}

// fenceLabel is on an object only between Fence and the next Apply.
const fenceLabel = "alchemy/adopting"

// Fence changes the object's resourceVersion, even if the body changes nothing.
// A delete that a paused run has already decided on then fails its precondition.
func (o Object) Fence(ctx context.Context, body model.FinalBody) error {
	label := map[string]any{"metadata": map[string]any{"labels": map[string]any{fenceLabel: "true"}}}
	_, err := o.Client.Apply(ctx, o.Ref, keepingEmptyStructs(fields.Overlay(body.Content(), label), o.Live))
	return err
}

// Restart rolls a workload's pods, as kubectl does.
func (o Object) Restart(ctx context.Context) error {
	_, err := o.Client.Patch(ctx, o.Ref, rollout.RestartPatch())
	return err
}

// AwaitGone gives a deleted object the retry time to go. Its finalizers are never removed.
func (o Object) AwaitGone(ctx context.Context, deleted *kube.Object, progress func(string)) error {
	var live *kube.Object
	started := time.Now()
	err := kube.Poll(ctx, o.Client.RetryTimeout(), func() (gone bool, err error) {
		live, err = o.Client.Get(ctx, o.Ref, kube.Metadata)
		gone = live == nil || live.GetUID() != deleted.GetUID()
		if !gone && time.Since(started) > time.Second {
			progress(fmt.Sprintf("waiting for %s %s to go%s", o.Ref.Kind, o.Ref.Name, heldBy(live)))
		}
		return gone, err
	})
	if errors.Is(err, kube.ErrTimeout) {
		return fmt.Errorf("it is still terminating after %s%s", o.Client.RetryTimeout(), heldBy(live))
	}
	return err
}

func heldBy(live *kube.Object) string {
	if len(live.GetFinalizers()) == 0 {
		return ""
	}
	return ", held by the finalizer " + strings.Join(live.GetFinalizers(), ", ")
}
