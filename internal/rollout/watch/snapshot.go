package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/alchemy/alchemy/internal/rollout"
)

// Snapshot gives the status of each workload among the targets, in their order. It
// retries a failing server for as long as retryTimeout.
func (w *Watcher) Snapshot(ctx context.Context, targets []rollout.Target, retryTimeout time.Duration) ([]Status, error) {
	deadline := time.Now().Add(retryTimeout)
	objects := w.track(targets, rollout.Target.HasPods)
	unfinished, err := w.follow(ctx, objects, Options{snapshot: true}, func(s *watched) (bool, error) {
		if errors.Is(s.err, rollout.ErrForbidden) || s.err != nil && time.Now().After(deadline) {
			return false, fmt.Errorf("reading %s: %w", s.Target, s.err)
		}
		return s.status.State != "" && s.err == nil, nil
	})
	if err != nil || len(unfinished) > 0 {
		return nil, cmp.Or(err, ctx.Err())
	}
	return statusesOf(objects), nil
}

func statusesOf(objects []*watched) (statuses []Status) {
	for _, s := range objects {
		if s.status.State != "" && !s.isExpectedToBeGone() {
			statuses = append(statuses, s.status)
		}
	}
	return statuses
}
