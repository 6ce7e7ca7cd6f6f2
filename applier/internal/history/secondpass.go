package history

import (
	"context"

	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/internal/state"
)

// SecondPass records how a run's second pass ends, in the revision that its first pass left open.
type SecondPass struct{ first *Recorder }

// SecondPass continues in the journal of the second pass.
func (r *Recorder) SecondPass(j *journal.Journal) SecondPass {
	r.journal = j
	return SecondPass{r}
}

// IsOpen reports whether the revision still awaits its status.
func (s SecondPass) IsOpen() bool { return s.first.open }

// Prepare does nothing, since the first pass has stored the revision.
func (SecondPass) Prepare(context.Context) {}

// Begin does nothing.
func (SecondPass) Begin() {}

// Store does nothing.
func (SecondPass) Store(context.Context) {}

// Wait returns at once.
func (SecondPass) Wait() {}

// End enters the run's result, for the last save. It returns the revision's number, or 0 if none is open.
func (s SecondPass) End(ctx context.Context, status state.Status) int {
	if !s.IsOpen() {
		return 0
	}
	s.first.open = false
	defer s.first.removeUnusedKeys(context.WithoutCancel(ctx))
	return s.first.enterStatus(status)
}

// Tidy removes, after the last save, what was kept only in case the run failed.
func (s SecondPass) Tidy(ctx context.Context) { s.first.Tidy(ctx) }
