package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/alchemy/alchemy/internal/rollout"
)

// InSnapshot reports whether Snapshot checks the target.
func InSnapshot(t rollout.Target) bool { return t.HasPods() || t.IsCustom() || len(t.Health) > 0 }

// Snapshot gives the status of each workload among the targets, and of each other object that is InSnapshot
// and not ready. They are in the targets' order. It retries a failing server for as long as retryTimeout.
func (w *Watcher) Snapshot(ctx context.Context, targets []rollout.Target, retryTimeout time.Duration) ([]Status, error) {
	deadline := time.Now().Add(retryTimeout)
	objects := w.track(targets, InSnapshot)
	unfinished, err := w.follow(ctx, objects, Options{snapshot: true}, func(s *watched) (bool, error) {
		forbidden := errors.Is(s.err, rollout.ErrForbidden)
		switch {
		case errors.Is(s.err, rollout.ErrNotServed):
			s.status = newStatus(s.Target)
			s.status.fail(Missing, s.err.Error())
		case forbidden && !s.HasPods():
			// Someone who may see only the workloads still gets those.
			s.status = newStatus(s.Target)
			s.status.State, s.status.Detail = Unknown, rollout.ErrForbidden.Error()
		case forbidden, s.err != nil && time.Now().After(deadline):
			return false, fmt.Errorf("reading %s: %w", s.Target, s.err)
		default:
			return s.status.State != "" && s.err == nil, nil
		}
		return true, nil
	})
	if err != nil || len(unfinished) > 0 {
		return nil, cmp.Or(err, ctx.Err())
	}
	return statusesOf(slices.DeleteFunc(objects, func(s *watched) bool { return s.status.done && !s.HasPods() })), nil
}

func statusesOf(objects []*watched) (statuses []Status) {
	for _, s := range objects {
		if s.status.State != "" && !s.status.trivial && !s.isExpectedToBeGone() {
			statuses = append(statuses, s.status)
		}
	}
	return statuses
}
