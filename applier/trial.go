package applier

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
)

// try makes the item's dry run. An error that is binding is not the server's verdict on one request, but Alchemy's.
func (r *run) try(ctx context.Context, i *item) (binding bool, err error) {
	if err := i.adoptable(); err != nil && !r.Recreate {
		return true, err
	} else if err != nil {
		i.action = Recreate
	}
	client := i.step.site.Client
	if r.ledger == nil {
		client = client.Probing()
	}
	if i.action != Create {
		// Until the server says better, the change is what is sent over what is there.
		i.differences = fields.Compare(i.live.Object, fields.Overlay(i.live.Object, i.Body))
	}
	if i.unverified = !r.canBeTried(i); i.unverified {
		return false, nil
	}
	if i.action == Create && !terminating(i.live) {
		_, err := client.TryApply(ctx, i.ref, withoutNodePorts(i.Body, i.freedPorts()))
		return false, err
	}
	if i.action != Recreate && i.action != Create {
		result, err := i.tryOnLive(ctx, client)
		if err == nil {
			r.compareResult(ctx, i, result)
		}
		fields := immutableFields(err)
		if len(fields) == 0 {
			return false, err
		}
		if err := r.mayRecreate(i, fields); err != nil {
			return !i.unknown, err
		}
		i.action, i.note = Recreate, strings.Join(fields, ", ")+" cannot be changed in place"
	}
	if !r.NoPreflight {
		_, err = client.TryCreate(ctx, i.ref.Collection, withoutNodePorts(i.Body, i.freedPorts()))
	}
	if apierrors.IsAlreadyExists(err) {
		return false, nil
	}
	return false, err
}

// tryOnLive returns a dry run's result that can be compared with i.live. What a controller
// writes between the read and the dry run would otherwise show as a change of Alchemy's.
func (i *item) tryOnLive(ctx context.Context, client *kube.Client) (result *kube.Object, err error) {
	for range 4 {
		result, err = client.TryApply(ctx, i.ref, withoutNodePorts(i.trialBody(), i.freedPorts()))
		if err != nil || result.GetResourceVersion() == i.live.GetResourceVersion() || len(fields.Compare(i.live.Object, result.Object)) == 0 {
			break
		}
		live, err := client.Get(ctx, i.ref, kube.Whole)
		if live == nil || len(fields.Compare(i.live.Object, live.Object)) == 0 {
			return result, err
		}
		i.live = live
	}
	return result, err
}

// compareResult takes the change from the server's dry run.
func (r *run) compareResult(ctx context.Context, i *item, result *kube.Object) {
	i.cureResult(result)
	i.differences = fields.Compare(i.live.Object, result.Object)
	if len(i.differences) == 0 && i.action == Update {
		i.action = None
	}
	if i.Is(object.Deployment) && len(i.differences) > 0 && r.purpose != drifting && r.ledger == nil {
		r.predict(ctx, i, result)
	}
}

// canBeTried is false while the object's kind or Namespace is still to come.
func (r *run) canBeTried(i *item) bool {
	namespace := r.wanted.item(i.namespace())
	return i.ref.Version == i.version && (namespace == nil || !namespace.absent || namespace.applied.Load() != nil)
}
