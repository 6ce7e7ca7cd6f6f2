package effect

import (
	"context"
	"math/bits"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// code is a set of renders: bit i means that a value is changed in render i.
type code = uint64

// codes gives n values different codes of the same size, over as few renders as possible. No code then contains another,
// so a fact that changes in exactly the renders of one code depends on that value.
func codes(n int) (all []code, renders int) {
	for renders = 2; ; renders++ {
		all = nil
		for c := code(1); c < 1<<renders; c++ {
			if bits.OnesCount64(c) == renders/2 {
				all = append(all, c)
			}
		}
		// Spare codes make it less likely that two values together look like a third.
		if spare := 2; len(all) >= spare*n {
			for i := range n {
				all[i] = all[i*len(all)/n]
			}
			return all[:n], renders
		}
	}
}

func (t *tester) tryEach(ctx context.Context, groups [][]Path, how change) []outcome {
	outcomes := make([]outcome, len(groups))
	var renders errgroup.Group
	renders.SetLimit(runtime.GOMAXPROCS(0))
	for i, group := range groups {
		renders.Go(func() error {
			outcomes[i] = t.try(ctx, group, how)
			return nil
		})
	}
	_ = renders.Wait()
	return outcomes
}

// sift returns the values that the change has no effect on. Most values have an effect, so halving the group would
// save nothing. Instead each render changes half of them, and each changed fact is traced back by its code.
func (t *tester) sift(ctx context.Context, paths []Path, how change) []Path {
	for ctx.Err() == nil {
		all, renders := codes(len(paths))
		if len(paths) <= renders+1 {
			break
		}
		groups := make([][]Path, renders)
		for i := range groups {
			groups[i] = keep(paths, func(n int) bool { return all[n]&(1<<i) != 0 })
		}
		outcomes := t.tryEach(ctx, groups, how)
		if !slices.ContainsFunc(outcomes, func(o outcome) bool { return o.isChanged }) {
			return paths
		}
		seen := changedCodes(outcomes)
		left := keep(paths, func(n int) bool { return !seen[all[n]] })
		if len(left) == len(paths) {
			break
		}
		paths = left
	}
	outcomes := t.tryEach(ctx, slices.Collect(slices.Chunk(paths, 1)), how)
	return keep(paths, func(n int) bool { return !outcomes[n].isChanged })
}

// changedCodes has, for each fact, the set of renders in which it changed. A failed render hides its facts,
// so if there is one, only the set of those that failed counts.
func changedCodes(outcomes []outcome) map[code]bool {
	var failed code
	byFact := map[string]code{}
	for i, o := range outcomes {
		if o.err != nil {
			failed |= 1 << i
		}
		for _, fact := range o.facts {
			byFact[fact] |= 1 << i
		}
	}
	seen := map[code]bool{failed: true}
	for _, c := range byFact {
		seen[c] = seen[c] || failed == 0
	}
	return seen
}

// siftIfChanged is sift for values that are expected to have no effect: one render usually clears them all.
func (t *tester) siftIfChanged(ctx context.Context, paths []Path, how change) []Path {
	applies := func(n int) bool {
		_, ok := how(paths[n], t.valueAt(paths[n]))
		return ok
	}
	tried := keep(paths, applies)
	if !t.try(ctx, tried, how).isChanged {
		return paths
	}
	left := append(keep(paths, func(n int) bool { return !applies(n) }), t.sift(ctx, tried, how)...)
	slices.SortFunc(left, slices.Compare)
	return left
}

// removableTogether is for values that stand in for each other, as in `or .Values.a .Values.b`. The last of them has an effect.
func (t *tester) removableTogether(ctx context.Context, paths []Path) (removable []Path) {
	for _, path := range paths {
		if !t.try(ctx, append(slices.Clip(removable), path), removed).isChanged {
			removable = append(removable, path)
		}
	}
	return removable
}

func keep(paths []Path, wanted func(n int) bool) (kept []Path) {
	for n, path := range paths {
		if wanted(n) {
			kept = append(kept, path)
		}
	}
	return kept
}
