package applier

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/alchemy/alchemy/internal/kube"
)

// rework resolves, diffs, tries and guards one step again, now that what it waited for is known.
func (r *run) rework(ctx context.Context, s *step) error {
	s.fingerprint = r.fingerprint(s)
	if s.extent == wholly && !s.changed() && !r.Force && !s.record.Unready {
		r.ledger.restore(s)
		s.extent, s.items, s.refused = untouched, nil, nil
		return r.recall(ctx, s)
	}
	first, warned := map[place]*item{}, len(s.warnings)
	for _, i := range s.items {
		first[i.place] = i
	}
	own := []*step{s}
	if err := r.expandWhenServed(ctx, s); err != nil {
		return err
	}
	if err := r.joinLate(s); err != nil {
		return err
	}
	r.wanted.add(s)
	s.classify(&r.wanted)
	for _, i := range s.items {
		// Another resource's autoscaler was in sight only while the plan was made.
		i.autoscaled = first[i.place] != nil && first[i.place].autoscaled
	}
	if err := r.redepart(ctx, s); err != nil {
		return s.fault(err)
	}
	if err := errors.Join(r.preflight(ctx, own), s.refused); err != nil {
		return err
	}
	if err := refusedBy(r.guard(ctx, own, nil)); err != nil {
		return err
	}
	r.adviseStep(ctx, s)
	for _, warning := range s.warnings[warned:] {
		r.warn(s.ID, "%s", warning)
	}
	r.ledger.intend(s, r.awaits(s), r.secretPaths)
	r.ledger.outdate(s, first)
	// Most steps make just what was recorded for them, and need no write of their own.
	if !slices.ContainsFunc(s.items, func(i *item) bool { return first[i.place] == nil || (i.adopts && !first[i.place].adopts) }) {
		return nil
	}
	err := r.ledger.save(ctx)
	s.intended = time.Now()
	return err
}

// expandWhenServed gives an operator that an earlier resource started the retry time to install the step's kinds.
func (r *run) expandWhenServed(ctx context.Context, s *step) error {
	err := kube.Poll(ctx, r.RetryTimeout, func() (bool, error) {
		since := time.Time{}
		if s.Chart != nil || s.unserved != nil {
			since = time.Now()
		}
		err := r.expand(ctx, []*step{s}, since)
		if s.unserved != nil {
			r.progress(s.ID, "waiting for %s to be served", s.unserved.item.Kind)
		}
		return s.unserved == nil, err
	})
	if errors.Is(err, kube.ErrTimeout) {
		return s.unserved.item.fault(s.unserved.err)
	}
	return errors.Join(err, s.refused)
}

// redepart finds what a reworked step gives up. What the guards have not seen waits for the sweep, where they do.
func (r *run) redepart(ctx context.Context, s *step) error {
	if len(r.Only) > 0 {
		return nil
	}
	seen := map[place]bool{}
	for _, d := range s.leaving {
		seen[d.place] = true
	}
	fresh := filter(s.departures(), func(d *departure) bool { return !seen[d.place] })
	for _, d := range fresh {
		d.claim.Old = true
		r.unguarded.Store(true)
	}
	s.leaving = append(s.leaving, fresh...)
	return r.inspect(ctx, fresh)
}

func refusedBy(refusals []string, err error) error {
	if err == nil && len(refusals) > 0 {
		return errors.New("refused: " + strings.Join(refusals, "\n"))
	}
	return err
}
