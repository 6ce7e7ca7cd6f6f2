package execute

import (
	"context"

	"github.com/alchemy/alchemy/internal/state"
)

// Recorder records a run that writes as a revision. Run calls its methods in this order.
type Recorder interface {
	// Prepare may read while the lock is being taken, and Begin edits the journal for the first save.
	Prepare(context.Context)
	Begin()
	// Store may write while the objects are applied.
	Store(context.Context)
	// End edits the journal for the last save, and Tidy follows that. End returns the revision's number.
	End(context.Context, state.Status) int
	Tidy(context.Context)
	// Wait returns once nothing is running in the background, however far the run came.
	Wait()
}

// NoRevision is the Recorder of a destroy and of a repair.
var NoRevision Recorder = noRevision{}

type noRevision struct{}

func (noRevision) Prepare(context.Context)               {}
func (noRevision) Wait()                                 {}
func (noRevision) Begin()                                {}
func (noRevision) Store(context.Context)                 {}
func (noRevision) End(context.Context, state.Status) int { return 0 }
func (noRevision) Tidy(context.Context)                  {}
