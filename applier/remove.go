package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/kube"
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
	switch {
	case d.handled:
		return nil
	case r.tolerated(d):
		r.warn(d.resource, "%s", r.skipWarning(d))
		return nil
	case d.obstacle != nil:
		return fmt.Errorf("%s: %w", d.Key, d.obstacle)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case r.ledger.handOn(d):
		d.handled = true
		return nil
	case len(r.wanted.by(d.place)) > 0, d.site == nil && !d.gone && r.sparedByRecord(d) == "":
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
		r.emit(EventObject, d.resource, d.Key.String()+" deleted")
	case reasonSomeoneElses:
		r.warn(d.resource, "%s is %s", d.Key, reason)
	default:
		r.emit(EventObject, d.resource, d.Key.String()+" "+reason)
	}
}

// delete removes the object at whichever version serves it, or returns the reason that has come up to spare it.
func (r *run) delete(ctx context.Context, d *departure, others others) (reason string, err error) {
	if d.ref.Plural == "" {
		return "", nil
	}
	if err := others.complete(d); err != nil {
		return "", err
	}
	versions := []string{d.ref.Version}
	// A version that this run stops serving answers 404 for an object that lives.
	if definition := r.wanted.definition(d.place); definition != nil && !slices.Contains(definition.defines.Versions, d.ref.Version) {
		versions = append(versions, definition.defines.Versions...)
	}
	for _, version := range versions {
		ref := d.ref
		ref.Version = version
		if reason, err = r.deleteAt(ctx, d, ref, others); reason != "" || err != nil {
			break
		}
	}
	return reason, err
}

// deleteAt is the rule "only what is ours": a delete carries the UID of an object that was read and judged.
func (r *run) deleteAt(ctx context.Context, d *departure, ref kube.Ref, others others) (reason string, err error) {
	client, live := d.site.Client, d.live
	var held *kube.Object
	for range 3 {
		if live == nil {
			if live, err = client.Get(ctx, ref, kube.Metadata); live == nil {
				return "", err
			}
			if reason = r.spared(&departure{place: d.place, claim: d.claim, live: live}, others); reason != "" {
				return reason, nil
			}
		}
		if held, err = live, nil; !terminating(live) {
			held, err = client.Delete(ctx, ref, metav1.Preconditions{UID: new(live.GetUID())}, metav1.DeletePropagationBackground)
		}
		if live = nil; !apierrors.IsConflict(err) {
			break
		}
	}
	switch {
	case err != nil || held == nil || len(held.GetFinalizers()) == 0 || d.Is(object.Namespace):
		return "", err
	case d.Is(object.VolumeClaim, object.Volume):
		d.lingering = held // it goes only after the pods that use it, whose workload comes later
		return "", nil
	}
	return "", r.awaitGone(ctx, d.resource, d.site, ref, held)
}

func (r *run) awaitLingering(ctx context.Context) {
	all(filter(r.departures(), func(d *departure) bool { return d.lingering != nil }), func(d *departure) {
		if err := r.awaitGone(ctx, d.resource, d.site, d.ref, d.lingering); err != nil {
			r.fail(d.resource, fmt.Errorf("deleting %s: %w", d.Key, err))
		} else {
			r.forget(d, "")
		}
	})
}

// awaitGone is the rule "terminating": an object gets the retry time to go, and its finalizers are never removed.
func (r *run) awaitGone(ctx context.Context, id string, at *site, ref kube.Ref, doomed *kube.Object) error {
	holders := func(o *kube.Object) string {
		if len(o.GetFinalizers()) == 0 {
			return ""
		}
		return ", held by the finalizer " + strings.Join(o.GetFinalizers(), ", ")
	}
	var live *kube.Object
	started := time.Now()
	err := kube.Poll(ctx, r.RetryTimeout, func() (gone bool, err error) {
		live, err = at.Client.Get(ctx, ref, kube.Metadata)
		if gone = live == nil || live.GetUID() != doomed.GetUID(); !gone && time.Since(started) > time.Second {
			r.progress(id, "waiting for %s %s to go%s", ref.Kind, ref.Name, holders(live))
		}
		return gone, err
	})
	if errors.Is(err, kube.ErrTimeout) {
		return fmt.Errorf("it is still terminating after %s%s", r.RetryTimeout, holders(live))
	}
	return err
}
