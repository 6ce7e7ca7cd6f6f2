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
		return target.Swap(ctx, body, func(live *kube.Object) error {
			kept, err := w.deleteAndWait(ctx, o, keep.ForSwap(o.DesiredObject, live), o.intended)
			if kept.Applies() {
				return errors.New(kept.NoRecreate())
			}
			return err
		})
	}
	return nil
}
