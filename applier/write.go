package applier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/schema"
)

// write applies one object, and records it.
func (r *run) write(ctx context.Context, i *item) error {
	applied := i.live
	// The trial showed that it is as it was last sent, and that sending it would change nothing.
	if settled := i.action == None && i.claim.Digest == i.digest && !r.Force; !settled {
		var err error
		if applied, err = r.send(ctx, i); err != nil {
			return i.fault(explain(err))
		}
		r.emit(EventObject, i.step.ID, i.String()+" "+pastTense[i.action])
	}
	i.applied.Store(applied)
	r.ledger.applied(i, string(applied.GetUID()), r.secretPaths(i))
	if i.index >= 0 {
		i.step.late.set(schema.PartUID, i.index, string(applied.GetUID()))
	}
	if i.defines != nil {
		return i.fault(r.awaitServed(ctx, i))
	}
	return nil
}

var pastTense = map[Action]string{None: "applied", Create: "created", Adopt: "adopted", Update: "updated", Recreate: "recreated"}

func (r *run) send(ctx context.Context, i *item) (*kube.Object, error) {
	if i.adopts {
		if err := r.awaitLeavers(ctx, i); err != nil {
			return nil, err
		}
	}
	var err error
	switch {
	case i.action == Recreate:
		i.sent.Store(true)
		err = r.clear(ctx, i, i.live)
	case terminating(i.live):
		err = r.awaitGone(ctx, i.step.ID, i.step.site, i.ref, i.live)
	default:
		err = i.cure(ctx)
	}
	if err != nil {
		return nil, err
	}
	ref, applied, err := r.applyWhenServed(ctx, i)
	// The server takes an apply onto an object that is being deleted, but that is no success.
	if err == nil && terminating(applied) {
		if err = r.awaitGone(ctx, i.step.ID, i.step.site, ref, applied); err == nil {
			_, applied, err = r.applyWhenServed(ctx, i)
		}
	}
	if fields := immutableFields(err); len(fields) > 0 {
		return nil, cmp.Or(r.mayRecreate(i, fields), err)
	}
	if err != nil {
		return nil, err
	}
	return applied, i.takeShares(ctx, applied)
}

// schemaLag is how long a server may go on judging objects by a CRD's previous schema.
const schemaLag = 3 * time.Second

// applyWhenServed applies the item, giving the server time to catch up with a CRD or a Namespace of this run.
func (r *run) applyWhenServed(ctx context.Context, i *item) (ref kube.Ref, applied *kube.Object, err error) {
	client, definition, namespace := i.step.site.Client, r.wanted.definition(i.place), r.wanted.item(i.namespace())
	newSchema := definition != nil && definition.differs
	started, since := time.Now(), time.Time{}
	var refused error
	err = kube.Poll(ctx, r.RetryTimeout, func() (bool, error) {
		if ref = i.ref; ref.Version != i.version {
			apis, err := client.APIsSince(ctx, since)
			if since = time.Now(); err != nil {
				return false, err
			}
			resource, served := apis.Resource(i.kind())
			if ref, refused = resource.In(i.Namespace).Named(i.Name), fmt.Errorf("%s is not served", i.Kind); !served {
				return false, nil
			}
		}
		before := i.sent.Swap(true)
		applied, refused = client.Apply(ctx, ref, i.Body)
		if kube.IsFinal(refused) {
			i.sent.Store(before)
		}
		lagging := (apierrors.IsNotFound(refused) && (newSchema || (namespace != nil && namespace.absent))) ||
			(kube.IsFinal(refused) && newSchema && !definition.absent && time.Since(started) < schemaLag)
		return !lagging, nil
	})
	if err == nil || errors.Is(err, kube.ErrTimeout) {
		err = refused
	}
	return ref, applied, err
}

// awaitServed waits until the cluster serves a CRD's kind, so that what follows can use it.
func (r *run) awaitServed(ctx context.Context, i *item) error {
	since := time.Time{}
	err := kube.Poll(ctx, r.RetryTimeout, func() (bool, error) {
		apis, err := i.step.site.Client.APIsSince(ctx, since)
		since = time.Now()
		return err == nil && serves(apis, i.defines), err
	})
	if errors.Is(err, kube.ErrTimeout) {
		return fmt.Errorf("the cluster still does not serve %s after %s; see the CRD's conditions", i.defines.Kind, r.RetryTimeout)
	}
	return err
}

// clear deletes an object that is to be made again, or a hook that has served, and waits until it is gone.
func (r *run) clear(ctx context.Context, i *item, live *kube.Object) error {
	propagation := metav1.DeletePropagationBackground
	if i.Is(object.Job) {
		propagation = metav1.DeletePropagationForeground // so that two runs never overlap
	}
	_, err := i.step.site.Client.Delete(ctx, i.ref, metav1.Preconditions{UID: new(live.GetUID())}, propagation)
	if err != nil && !apierrors.IsConflict(err) {
		return err
	}
	return r.awaitGone(ctx, i.step.ID, i.step.site, i.ref, live)
}
