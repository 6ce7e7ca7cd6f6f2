package applier

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/object"
)

// applyStep does one resource's work, once those that it follows are done.
func (r *run) applyStep(ctx context.Context, s *step) error {
	if s.writes() {
		if err := r.awaitInputs(ctx, s); err != nil {
			return s.fault(err)
		}
	}
	if s.tentative {
		if err := r.rework(ctx, s); err != nil {
			return err
		}
	}
	if s.refused != nil {
		return s.refused
	}
	if s.writes() {
		if err := r.writeStep(ctx, s); err != nil {
			return err
		}
	}
	if s.extent == wholly {
		r.ledger.commit(s)
	}
	if s.writes() || s.late.unrecorded {
		r.ledger.publish(s, r.outputs(s))
	}
	if s.extent == wholly {
		r.watchAddresses(ctx, s)
	}
	if !r.awaits(s) || (!s.writes() && !r.Wait) {
		return nil
	}
	err := r.awaitReady(ctx, s)
	s.unready = err != nil && ctx.Err() == nil
	if r.ledger != nil && (err == nil || s.unready) {
		r.ledger.awaited(s)
	}
	return err
}

// writeStep prunes, and then applies the step's objects and hooks in their order.
func (r *run) writeStep(ctx context.Context, s *step) error {
	if err := r.identify(ctx, s); err != nil {
		return s.fault(err)
	}
	main := filter(s.items, func(i *item) bool { return i.hook == nil })
	first := filter(s.early, func(i *item) bool {
		return i.step.writes() && i.step.refused == nil && !i.unknown && i.action != Recreate
	})
	if len(r.hooksOf(s, beforeMain)) > 0 {
		// A hook needs its Namespace and its CRDs, and one that fails must find nothing pruned.
		isFoundation := func(i *item) bool { return i.Is(object.Namespace, object.CRD) }
		first, main = append(first, filter(main, isFoundation)...), slices.DeleteFunc(main, isFoundation)
	}
	early, late := s.prunes(), []*departure(nil)
	switch {
	case r.wanted.isUncertain():
		early = nil // a pending step may yet want them, so they wait for the sweep
	case s.unverified() && !r.NoPreflight:
		early, late = nil, early // the apply itself is the trial
	}
	return inTurn(
		func() error { return r.writeLevels(ctx, first) },
		func() error { return r.runHooks(ctx, s, beforeMain) },
		func() error { return s.fault(r.remove(ctx, slices.Concat(early, s.blockers))) },
		func() error { return r.writeLevels(ctx, main) },
		func() error { return s.fault(r.remove(ctx, late)) },
		func() error {
			if !r.awaits(s) || len(r.hooksOf(s, afterMain)) == 0 {
				return nil
			}
			return r.awaitReady(ctx, s)
		},
		func() error { return r.runHooks(ctx, s, afterMain) },
	)
}

func inTurn(phases ...func() error) error {
	for _, phase := range phases {
		if err := phase(); err != nil {
			return err
		}
	}
	return nil
}

// writeLevels is the rule "kind order".
func (r *run) writeLevels(ctx context.Context, items []*item) error {
	for _, level := range byLevel(items, func(i *item) int { return object.Level(i.GroupKind()) }) {
		if err := each(level, func(i *item) error { return r.write(ctx, i) }); err != nil {
			return abridged(err)
		}
	}
	return nil
}

func byLevel[T any](values []T, levelOf func(T) int) [][]T {
	var levels [][]T
	for _, value := range values {
		level := levelOf(value)
		levels = append(levels, make([][]T, max(0, level+1-len(levels)))...)
		levels[level] = append(levels[level], value)
	}
	return slices.DeleteFunc(levels, func(level []T) bool { return len(level) == 0 })
}

// abridged keeps a fault that strikes every object of a level from filling the screen.
func abridged(err error) error {
	const most = 10
	lines := strings.Split(err.Error(), "\n")
	if len(lines) <= most {
		return err
	}
	return errors.New(strings.Join(append(lines[:most], "and more"), "\n"))
}
