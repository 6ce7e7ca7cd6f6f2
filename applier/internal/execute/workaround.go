package execute

import (
	"context"
	"errors"

	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// workAround takes the steps that the plan found the update to need.
func (w *writer) workAround(ctx context.Context, o write, body model.FinalBody) error {
	switch target := w.targetOf(o); o.Workaround {
	case model.RewriteInstances:
		return target.RewriteInstances(ctx, body)
	case model.SwapStatefulSet:
		return target.Swap(ctx, body, func(live, next *kube.Object) error {
			if err := w.Journal.KeepReplacement(o.ID, next); err != nil {
				return err
			}
			if err := w.Journal.Save(ctx); err != nil {
				return err
			}
			kept, err := w.deleteAndWait(ctx, o, keep.ForSwap(o.DesiredObject, live), o.intended)
			if kept.Applies() {
				return errors.New(kept.NoRecreate())
			}
			return err
		})
	}
	return nil
}

// finishSwap restores a StatefulSet that a killed run left half replaced, with its count and with the fields that others set.
func (w *writer) finishSwap(ctx context.Context, o write, body model.FinalBody, saved *kube.Object) (*kube.Object, error) {
	target := w.targetOf(o)
	if model.IsTerminating(o.Live) {
		if err := target.AwaitGone(ctx, o.Live, w.Out.ProgressOf(o.Resource)); err != nil {
			return nil, err
		}
	}
	w.progressOf(o.ID).sent.Store(true)
	return target.FinishSwap(ctx, body, saved)
}
