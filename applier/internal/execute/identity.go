package execute

import (
	"context"
	"errors"
	"fmt"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// passOnIdentity sees to it that a workload's pods get the identity that it has just been given.
func (w *writer) passOnIdentity(ctx context.Context, o write, body model.FinalBody) error {
	if !o.resource.NewIdentity || !o.ID.Is(object.Workloads...) {
		return nil
	}
	if err := w.awaitIdentity(ctx, o, body); err != nil || !o.Restart {
		return err
	}
	return w.targetOf(o).Restart(ctx)
}

// awaitIdentity tries a pod until it gets credentials. One that is created too soon never gets any.
func (w *writer) awaitIdentity(ctx context.Context, o write, body model.FinalBody) error {
	client, provider := w.targetOf(o).Client, w.Clusters.CloudOf(o.resource.ID)
	template := object.PodTemplate(body.Content())
	pod := map[string]any{
		"apiVersion": "v1", "kind": "Pod", "spec": template["spec"],
		"metadata": map[string]any{"generateName": o.ID.Name + "-", "labels": object.Field[map[string]any](template, "metadata", "labels")},
	}
	err := kube.Poll(ctx, client.RetryTimeout(), func() (bool, error) {
		admitted, err := client.NoRetryOnForbidden().TryCreate(ctx, kube.Pods.In(o.ID.Namespace), pod)
		return err == nil && provider.HasIdentity(admitted.Object), err
	})
	switch {
	case errors.Is(err, kube.ErrTimeout):
		return fmt.Errorf("its pods would still get no credentials after %s; apply again", client.RetryTimeout())
	case err != nil && ctx.Err() == nil:
		w.Out.Warn(o.Resource, "cannot tell whether new pods get their identity yet, so restart any that have no credentials: %v", err)
		return nil
	}
	return err
}
