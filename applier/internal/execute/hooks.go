package execute

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/applier/internal/wanted"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/watch"
)

// hookRunner runs a chart's hooks as Helm does.
type hookRunner struct {
	*step
	// cleanedUp has the hooks that a delete policy has removed, or left to another resource or stack.
	cleanedUp map[model.ObjectID]bool
	// ended, if set, is called for each Job or pod that was awaited, before it is cleaned up.
	ended func(*model.ObjectChange, rollout.Target, error)
}

// run applies a phase's hooks one by one, waits for each Job or pod, and then applies their delete policies.
func (h *hookRunner) run(ctx context.Context, phase model.HookPhase) error {
	r, hooks := h.resource, h.resource.HooksOf(phase)
	// With `hooks: wait`, the pods may need these hooks in order to become ready.
	if phase == model.AfterMain && len(hooks) > 0 && r.Awaited && !r.Spec.Chart.AwaitHooks {
		if err := h.awaitReady(ctx); err != nil {
			return err
		}
	}
	for n, o := range hooks {
		if err := h.writer.writeInKindOrder(ctx, []write{h.writeOf(h.refreshed(o))}); err != nil {
			return errors.Join(err, h.cleanUp(ctx, hooks[:n], model.DeleteOnSuccess))
		}
		delete(h.cleanedUp, o.ID)
		if !o.ID.RunsOnce() || r.Cluster.Sandbox {
			continue // the sandbox runs no pods
		}
		target := rolloutTarget(r.ID, o.ID.Key, o.Version, h.writer.applied(o.ID))
		err := h.background.await(ctx, r.ID, []rollout.Target{target}, watch.Options{RunToCompletion: true})
		if h.ended != nil {
			h.ended(o, target, err)
		}
		if err != nil {
			return errors.Join(r.Wrap(err), h.cleanUp(ctx, hooks[n:n+1], model.DeleteOnFailure), h.cleanUp(ctx, hooks[:n], model.DeleteOnSuccess))
		}
	}
	return h.cleanUp(ctx, hooks, model.DeleteOnSuccess)
}

// refreshed updates the planned change of a hook that has already run in the first phase.
func (h *hookRunner) refreshed(planned *model.ObjectChange) *model.ObjectChange {
	o := *planned
	switch earlier := h.writer.appliedHook(o.ID); {
	case earlier != nil && o.IsRecreatedHook():
		o.Live, o.Action, o.Rerun = earlier, model.Recreate, true
	case earlier == nil && h.cleanedUp[o.ID]:
		o.Live, o.Action = nil, model.Create
	}
	return &o
}

func (h *hookRunner) cleanUp(ctx context.Context, hooks []*model.ObjectChange, policy string) error {
	return h.delete(ctx, list.Filter(hooks, func(o *model.ObjectChange) bool { return o.DeletedBy(policy) }), policy)
}

func (h *hookRunner) delete(ctx context.Context, hooks []*model.ObjectChange, why string) error {
	hooks = list.Filter(hooks, func(o *model.ObjectChange) bool {
		heldData := o.ID.Is(object.PVC) && o.Action != model.Create && o.Action != model.Recreate
		return !heldData && !o.Keep
	})
	if len(hooks) == 0 || ctx.Err() != nil {
		return nil
	}
	for _, o := range hooks {
		h.Journal.MarkLeaving(o.Resource, o.ID, nil)
	}
	if err := h.Journal.Save(ctx); err != nil {
		return err
	}
	announced := time.Now()
	for _, o := range slices.Backward(hooks) {
		applied := h.writer.appliedHook(o.ID)
		if applied == nil {
			continue // another copy of the hook has deleted it, and whatever has its name now is not this run's
		}
		kept, err := h.writer.deleteAndWait(ctx, h.writeOf(o), keep.ForCleanUp(o.DesiredObject, applied), announced)
		if err != nil {
			return o.Wrap(err)
		}
		h.cleanedUp[o.ID] = !kept.Applies() || h.anotherRecords(o.ID, kept)
		h.Out.Emit(report.Object, o.Resource, o.ID.String()+" "+cmp.Or(kept.String(), "deleted ("+why+")"))
	}
	return nil
}

// anotherRecords reports whether a hook that was kept can be left to another resource or stack. A resource that wants it may have failed before it recorded it.
func (h *hookRunner) anotherRecords(id model.ObjectID, kept model.KeepReason) bool {
	if kept.Cause == model.StillWanted && !h.Journal.Records(kept.By, id) {
		return false
	}
	return kept.By != "" && !h.isAnothersHook(id)
}

// isAnothersHook reports whether another chart of the stack has the same hook. If each left it to the other, nothing would record it.
func (h *hookRunner) isAnothersHook(id model.ObjectID) bool {
	return slices.ContainsFunc(h.Wanted.Owners(id), func(owner wanted.Owner) bool { return owner.Hook && owner.Resource != h.resource.ID })
}

// released lists the cleaned-up hooks that the resource does not also render as ordinary objects.
func (h *hookRunner) released() (ids []model.ObjectID) {
	for id, cleanedUp := range h.cleanedUp {
		if cleanedUp && !slices.ContainsFunc(h.resource.Objects, func(o *model.ObjectChange) bool { return o.ID == id && o.Hook == nil }) {
			ids = append(ids, id)
		}
	}
	return ids
}
