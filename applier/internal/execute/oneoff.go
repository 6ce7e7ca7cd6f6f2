package execute

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// oneOffHooks runs the hooks of a delete or a test, which are no part of what the stack wants.
type oneOffHooks struct{ *hookRunner }

func (r *run) oneOff(hooks *model.ResourceChange) oneOffHooks {
	return oneOffHooks{&hookRunner{step: r.newStep(hooks), cleanedUp: map[model.ObjectID]bool{}}}
}

// intend records the hooks as old objects, so that whatever a failure or a kill leaves goes with the next run.
func (h oneOffHooks) intend(ctx context.Context) error {
	h.Journal.Applying(h.resource).IntendOneOff()
	err := h.Journal.Save(ctx)
	h.intended = time.Now()
	return err
}

// deleteAll deletes the hooks that their policies have left.
func (h oneOffHooks) deleteAll(ctx context.Context) error {
	left := list.Filter(h.resource.Objects, func(o *model.ObjectChange) bool {
		return h.writer.applied(o.ID) != nil && !o.ID.Is(object.Namespace, object.CRD)
	})
	if err := errors.Join(h.delete(ctx, left, "the hooks have ended"), context.Cause(ctx)); err != nil {
		return err
	}
	for _, o := range list.Filter(h.resource.Objects, func(o *model.ObjectChange) bool { return h.cleanedUp[o.ID] || o.Entry == nil }) {
		h.Journal.Forget(o.Resource, o.ID)
	}
	return nil
}

// uninstall removes a chart's objects between its pre-delete and its post-delete hooks.
func (h oneOffHooks) uninstall(ctx context.Context, removals []*model.Removal) error {
	// The hooks may need these until the end.
	outlasts := func(m *model.Removal) bool {
		return m.Entry.Hook || m.ID.Is(object.Namespace, object.CRD) ||
			slices.ContainsFunc(h.resource.Objects, func(o *model.ObjectChange) bool { return o.ID == m.ID })
	}
	main, last := list.Filter(removals, func(m *model.Removal) bool { return !outlasts(m) }), list.Filter(removals, outlasts)
	// An earlier try may have got as far as the post-delete hooks.
	resumed := !slices.ContainsFunc(main, (*model.Removal).Deletes) && slices.ContainsFunc(last, func(m *model.Removal) bool { return m.Entry.Hook && m.Entry.Old })
	if err := h.intend(ctx); err != nil {
		return err
	}
	if !resumed {
		if err := h.run(ctx, model.BeforeMain); err != nil {
			return h.failed(err)
		}
	}
	if err := h.remover.remove(ctx, main); err != nil {
		return err
	}
	if err := h.run(ctx, model.AfterMain); err != nil {
		return h.failed(err)
	}
	if err := h.deleteAll(ctx); err != nil {
		return err
	}
	return h.remover.remove(ctx, last)
}

func (h oneOffHooks) failed(err error) error {
	h.Journal.Applying(h.resource).Withdraw(h.writer.sent(h.resource), false)
	return errors.Join(err, errors.New("a delete hook failed; --no-hooks deletes the chart without its hooks"))
}
