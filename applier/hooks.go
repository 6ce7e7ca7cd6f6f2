package applier

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/alchemy/alchemy/internal/object"
)

// Helm's names for the two phases and for its delete policies.
const (
	beforeMain = "pre-"
	afterMain  = "post-"

	deleteBeforeCreation = "before-hook-creation"
	deleteOnSuccess      = "hook-succeeded"
	deleteOnFailure      = "hook-failed"
)

// runsIn reports whether the item is a hook of that phase of this install or upgrade.
func (i *item) runsIn(phase string) bool {
	if i.hook == nil {
		return false
	}
	event := "install"
	if i.step.render.isUpgrade {
		event = "upgrade"
	}
	return slices.Contains(i.hook.Events, phase+event)
}

// pickHooks sets aside the hooks of the other event. What an install hook made must outlive every upgrade.
func (r *run) pickHooks(s *step) (active []*item, dormant []place) {
	for _, i := range s.items {
		if i.hook == nil || i.runsIn(beforeMain) || i.runsIn(afterMain) {
			active = append(active, i)
		} else {
			dormant = append(dormant, i.place)
		}
	}
	if !r.awaits(s) && slices.ContainsFunc(active, func(i *item) bool { return i.hook != nil }) {
		s.warn("its hooks are applied in order but not awaited or cleaned up; set `wait: true` to run them as Helm does")
	}
	return active, dormant
}

// hooksOf lists a phase's hooks in Helm's order. One that is not awaited runs only in its first phase.
func (r *run) hooksOf(s *step, phase string) []*item {
	hooks := filter(s.items, func(i *item) bool {
		return i.runsIn(phase) && (phase == beforeMain || r.awaits(s) || !i.runsIn(beforeMain))
	})
	// Within a weight, kind order lets a Job find its ServiceAccount and its rights.
	slices.SortStableFunc(hooks, func(a, b *item) int {
		return cmp.Or(cmp.Compare(a.hook.Weight, b.hook.Weight), compareBools(a.runs(), b.runs()), a.Compare(b.Key))
	})
	return hooks
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// runs reports whether the object does its work once, when it is created.
func (i *item) runs() bool { return i.Is(object.Job, object.Pod) }

// deletedBy reports whether a hook's policy applies. None ever takes a Namespace or a CRD, or what is to be kept.
func (i *item) deletedBy(policy string) bool {
	return slices.Contains(i.hook.DeletePolicies, policy) && !i.Is(object.Namespace, object.CRD) && !i.keep()
}

// madeAnew reports whether a hook that exists is deleted before it is applied.
func (r *run) madeAnew(i *item) bool {
	return i.hook != nil && (i.runs() || (r.awaits(i.step) && i.deletedBy(deleteBeforeCreation)))
}

// runHooks applies a phase's hooks one by one. With wait, each is awaited, and cleaned up by its policy.
func (r *run) runHooks(ctx context.Context, s *step, phase string) error {
	hooks := r.hooksOf(s, phase)
	for n, i := range hooks {
		if earlier := i.applied.Load(); earlier != nil && r.madeAnew(i) {
			i.live, i.action = earlier, Recreate
		}
		i.cleanedUp = false
		if err := r.write(ctx, i); err != nil {
			return err
		}
		if !r.awaits(s) || !i.runs() {
			continue
		}
		if err := r.awaitHook(ctx, i); err != nil {
			return errors.Join(err, r.cleanUp(ctx, hooks[n:n+1], deleteOnFailure), r.cleanUp(ctx, hooks[:n], deleteOnSuccess))
		}
	}
	if !r.awaits(s) {
		return nil
	}
	return r.cleanUp(ctx, hooks, deleteOnSuccess)
}

func (r *run) cleanUp(ctx context.Context, hooks []*item, policy string) error {
	for _, i := range slices.Backward(hooks) {
		heldData := i.Is(object.VolumeClaim) && i.action != Create && i.action != Recreate
		if !i.deletedBy(policy) || heldData || ctx.Err() != nil {
			continue
		}
		if err := r.clear(ctx, i, i.applied.Load()); err != nil {
			return i.fault(err)
		}
		i.applied.Store(nil)
		i.live, i.action, i.cleanedUp = nil, Create, true
		r.emit(EventObject, i.step.ID, i.String()+" deleted ("+policy+")")
	}
	return nil
}
