package applier_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
)

// A random history is a series of edits, runs, faults and acts by hand, over two stacks and a second stage that share objects.
//
//	random_files_test.go     the stack files, as values
//	random_generator_test.go a seed to a list of steps, with no cluster
//	random_runner_test.go    a step to what happened on a real API server
//	random_model_test.go     what may happen, by docs/reference/lifecycle.md
//	random_revisions_test.go what a rollback goes back to, by docs/guides/rollback.md
//	random_sharing_test.go   what one stack may do to another's objects
//
// random_owners_test.go has a second kind of history, with restores, moves and two clusters,
// and random_disks_test.go a third, in which those follow a kill during a disk's growth.
//
// A new operation is a verb in the generator, a case in the runner's perform, and its rules in the model.
var (
	histories     = flag.Int("histories", 4, "how many random histories to run")
	historyLength = flag.Int("history-length", 25, "the steps in each random history")
	firstSeed     = flag.Uint64("first-seed", 0, "the seed of the first random history")
)

func TestRandomHistories(t *testing.T) {
	t.Parallel()
	for n := range uint64(*histories) {
		seed := *firstSeed + n
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			runner, model := newRunner(t), newModel()
			var replay strings.Builder
			for n, step := range generate(seed, *historyLength) {
				step = model.revisions.resolve(step, model.stacks[step.target].last)
				seen := runner.take(step)
				fmt.Fprintf(&replay, "%d. %s%s", n+1, step, seen)
				if broken := model.check(step, seen); len(broken) > 0 {
					t.Fatalf("step %d breaks the rules:\n  %s\n\n%s\nevents of the last run:\n%s\n"+
						"again: go test ./applier -run TestRandomHistories -histories 1 -first-seed %d -history-length %d",
						n+1, strings.Join(broken, "\n  "), &replay, runner.said(), seed, *historyLength)
				}
			}
			t.Log(model.tally)
		})
	}
}
