package execute

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/applier/internal/ssa"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// admissionLag is how long a webhook's cache may go on seeing an object that was deleted.
const admissionLag = 5 * time.Second

// sendInPlaceOf deletes the object that stands in the new one's way, and creates the new one. If that fails, it restores the old one.
func (w *writer) sendInPlaceOf(ctx context.Context, o write, m *model.Removal) (applied *kube.Object, err error) {
	old := ssa.Object{Client: w.Clusters.Of(o.Resource).Client, Ref: m.Ref}
	before, err := old.Client.Get(ctx, m.Ref, kube.Whole)
	if err == nil {
		err = w.remover.remove(ctx, []*model.Removal{m})
	}
	if err != nil {
		return nil, err
	}
	_ = kube.Poll(ctx, min(admissionLag, old.Client.RetryTimeout()), func() (bool, error) {
		applied, err = w.send(ctx, o)
		return !kube.IsFromWebhook(err), nil
	}) // err has the last answer
	if err == nil || before == nil {
		return applied, err
	}
	if failure := w.restore(context.WithoutCancel(ctx), old, m, before); failure != nil {
		return nil, errors.Join(err, fmt.Errorf("%s was deleted to make way for it, and could not be restored: %w", m.ID.Key, failure))
	}
	return nil, err
}

func (w *writer) restore(ctx context.Context, old ssa.Object, m *model.Removal, before *kube.Object) error {
	if live, err := old.Client.Get(ctx, m.Ref, kube.Metadata); err != nil || live != nil {
		return err // the guard kept it
	}
	w.Journal.Reinstate(m, "")
	if err := w.Journal.Save(ctx); err != nil {
		return err
	}
	restored, err := old.Restore(ctx, before)
	if err == nil {
		w.Journal.Reinstate(m, string(restored.GetUID()))
		w.Out.Emit(report.Object, m.Resource, m.ID.String()+" restored")
	}
	return err
}
