package applier

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/alchemy/alchemy/internal/object"
)

// remove gives up the claims, in the reverse of the kind order.
func (r *run) remove(ctx context.Context, leaving []*departure) error {
	others, err := r.declare(ctx, leaving)
	if err != nil {
		return err
	}
	for _, level := range byDeleteLevel(leaving) {
		if err := each(level, func(d *departure) error { return r.release(ctx, d, others) }); err != nil {
			return abridged(err)
		}
	}
	return nil
}

// byDeleteLevel reverses the kind order. Custom resources go ahead of the rights that their controller needs to finalize them.
func byDeleteLevel(leaving []*departure) [][]*departure {
	levels := byLevel(leaving, func(d *departure) int {
		if isCustom(d.Key) {
			return 2*object.Level(object.RoleBinding) + 1
		}
		return 2 * object.Level(d.GroupKind())
	})
	slices.Reverse(levels)
	return levels
}

func isCustom(key object.Key) bool {
	_, builtin := object.BuiltinScope(key.GroupKind())
	return !builtin
}

// mayDelete reports whether only another stack can still keep the object from being deleted. What the
// plan showed as another stack's goes if that one lets go meanwhile, unless the guards would have had to see it.
func (r *run) mayDelete(d *departure) bool {
	return d.site != nil && d.obstacle == nil && r.spared(d, others{}) == "" && (d.spared == "" || !d.Is(guarded...))
}

// declare saves the claims as leaving, and only then reads the other stacks' states, so that two stacks cannot race.
func (r *run) declare(ctx context.Context, leaving []*departure) (others, error) {
	r.declaring.Lock()
	leaving = filter(leaving, r.mayDelete)
	fresh := filter(leaving, func(d *departure) bool { return d.announced.IsZero() })
	if len(fresh) > 0 {
		r.ledger.leave(fresh)
	}
	r.declaring.Unlock()
	if len(leaving) == 0 {
		return others{}, nil
	}
	if len(fresh) > 0 {
		if err := r.ledger.save(ctx); err != nil {
			return others{}, err
		}
	}
	r.declaring.Lock()
	var latest time.Time
	for _, d := range leaving {
		if d.announced.IsZero() {
			d.announced = time.Now()
		}
		if d.announced.After(latest) {
			latest = d.announced
		}
	}
	r.declaring.Unlock()
	return r.others(ctx, latest)
}

// release gives up one claim, and deletes its object unless there is a reason not to.
func (r *run) release(ctx context.Context, d *departure, others others) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	wanters := r.wanted.by(d.place)
	switch {
	case d.handled || slices.Contains(wanters, d.resource): // its second working out may want it after all
		return nil
	case r.tolerated(d):
		r.warn(d.resource, "%s", r.skipWarning(d))
		return nil
	case d.obstacle != nil:
		return fmt.Errorf("%s: %w", d.Key, d.obstacle)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case r.ledger.handOn(d, d.claim.Keep && len(wanters) == 0):
		d.handled = true
		return nil
	case len(wanters) > 0, d.site == nil && !d.gone && r.sparedByRecord(d) == "":
		return nil // the resource that wants it has not recorded it, so this one goes on doing so
	}
	reason := r.spared(d, others)
	if reason == "" && !r.mayDelete(d) {
		reason = d.spared
	}
	if reason == "" {
		var err error
		if reason, err = r.delete(ctx, d, others); err != nil {
			return fmt.Errorf("deleting %s: %w", d.Key, err)
		}
	}
	if d.handled = true; d.lingering == nil {
		r.forget(d, reason)
	}
	return nil
}

func (r *run) forget(d *departure, reason string) {
	r.ledger.forget(d)
	switch reason {
	case "":
		r.emit(EventObject, d.resource, d.String()+" deleted")
	case reasonSomeoneElses:
		r.warn(d.resource, "%s is %s", d.Key, reason)
	default:
		r.emit(EventObject, d.resource, d.String()+" "+reason)
	}
}
