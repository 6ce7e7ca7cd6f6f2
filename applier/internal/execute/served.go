package execute

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/ssa"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// schemaLag is how long a server may go on validating objects against a CRD's previous schema.
const schemaLag = 3 * time.Second

// applyWhenServed applies the object, giving the server time to catch up with a CRD or a Namespace of this run.
func (w *writer) applyWhenServed(ctx context.Context, o write, body model.FinalBody) (target ssa.Object, applied *kube.Object, err error) {
	target = w.targetOf(o)
	definition, namespace, sent := w.Wanted.Definition(o.ID), w.Wanted.Write(o.ID.NamespaceID()), &w.progressOf(o.ID).sent
	started, since := time.Now(), time.Time{}
	var refused error
	err = kube.Poll(ctx, target.Client.RetryTimeout(), func() (bool, error) {
		if o.Ref.Version != o.Version {
			apis, err := target.Client.APIsSince(ctx, since)
			if err != nil {
				return false, err
			}
			resource, served := apis.Resource(o.Kind())
			since, target.Ref = time.Now(), resource.In(o.ID.Namespace).Named(o.ID.Name)
			if !served {
				refused = fmt.Errorf("%s is not served", o.ID.Kind)
				return false, nil
			}
		}
		// While the schema may be the old one, a field that it lacks must not be left out.
		attempt, mayLag := target, definition.Differs && !definition.Absent && time.Since(started) < schemaLag
		if mayLag {
			attempt.Client = attempt.Client.Lenient(nil)
		}
		sentBefore := sent.Swap(true)
		applied, refused = apply(ctx, attempt, o, body)
		if kube.IsFinal(refused) {
			sent.Store(sentBefore)
		}
		lagging := (apierrors.IsNotFound(refused) && (definition.Differs || namespace.Absent)) || (kube.IsFinal(refused) && mayLag)
		return !lagging, nil
	})
	if err == nil || errors.Is(err, kube.ErrTimeout) {
		err = refused
	}
	return target, applied, err
}

// awaitServed waits until the cluster serves the kinds of the CRDs among the writes, so that what follows can use them.
func (w *writer) awaitServed(ctx context.Context, writes []write) error {
	for _, crd := range list.Filter(writes, func(o write) bool { return o.Defines != nil }) {
		client, since := w.Clusters.Of(crd.Resource).Client, time.Time{}
		err := kube.Poll(ctx, client.RetryTimeout(), func() (bool, error) {
			apis, err := client.APIsSince(ctx, since)
			since = time.Now()
			return err == nil && apis.ServesAll(crd.Defines), err
		})
		if errors.Is(err, kube.ErrTimeout) {
			err = fmt.Errorf("the cluster still does not serve %s after %s; see the CRD's conditions", crd.Defines.Kind, client.RetryTimeout())
		}
		if err != nil {
			return crd.Wrap(err)
		}
	}
	return nil
}
