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
