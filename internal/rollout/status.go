package rollout

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// Status gives a row for each workload among the targets, in their order. It
// retries a failing server for as long as patience.
func (j *Judge) Status(ctx context.Context, targets []Target, patience time.Duration) ([]Row, error) {
	giveUp := time.Now().Add(patience)
	subjects := subjectsOf(targets, Target.HasPods)
	unfinished, err := j.follow(ctx, subjects, AwaitOptions{singleLook: true}, func(s *subject) (bool, error) {
		if s.err != nil && time.Now().After(giveUp) {
			return false, fmt.Errorf("reading %s: %w", s.Target, s.err)
		}
		return s.row.State != "" && s.err == nil, nil
	})
	if err != nil || len(unfinished) > 0 {
		return nil, cmp.Or(err, ctx.Err())
	}
	return rowsOf(subjects), nil
}

func rowsOf(subjects []*subject) (rows []Row) {
	for _, s := range subjects {
		if s.row.State != "" && !s.isGoneAsPlanned() {
			rows = append(rows, s.row)
		}
	}
	return rows
}
