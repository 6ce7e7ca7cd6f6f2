package execute

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/internal/rollout/watch"
	"github.com/alchemy/alchemy/internal/state"
)

// Result is what a run did.
type Result struct {
	// Changes has each resource as it was planned last.
	Changes *model.ChangeSet
	// Outcomes has an entry for each resource that had work to do.
	Outcomes map[string]Outcome
	Applied  map[*model.DesiredObject]bool
	State    *state.State
	// Revision is the one that the run recorded, or 0.
	Revision int
}

// Outcome is how one resource's work ended.
type Outcome struct {
	// Status is report.Done, report.Failed or report.Skipped.
	Status report.Kind
	Reason string
	// OutOfBand means that it failed because someone deleted or edited an object.
	OutOfBand bool
}

// Outcomes collects and reports how each resource's work ends. It is safe for concurrent use.
type Outcomes struct {
	out *report.Reporter

	mu       sync.Mutex
	byID     map[string]Outcome
	failures []error
}

// NewOutcomes returns a collection with none yet.
func NewOutcomes(out *report.Reporter) *Outcomes {
	return &Outcomes{out: out, byID: map[string]Outcome{}}
}

const interrupted = "the run was interrupted"

// Finish ends a resource's work, well if err is nil.
func (o *Outcomes) Finish(id string, err error) {
	switch {
	case errors.Is(err, context.Canceled):
		o.skip(id, interrupted)
	case err != nil:
		o.set(id, Outcome{report.Failed, o.out.Masker.Text(err.Error()), errors.As(err, &watch.OutOfBandError{})}, err)
	default:
		o.set(id, Outcome{Status: report.Done}, nil)
	}
}

func (o *Outcomes) skip(id, reason string) {
	o.set(id, Outcome{Status: report.Skipped, Reason: reason}, nil)
}

// skipIfOpen is for when all work has stopped.
func (o *Outcomes) skipIfOpen(id, reason string) {
	if _, ended := o.byID[id]; !ended {
		o.skip(id, reason)
	}
}

// set records an ending. A failure stands, whatever else the resource goes on to do.
func (o *Outcomes) set(id string, outcome Outcome, err error) {
	o.mu.Lock()
	if o.byID[id].Status != report.Failed {
		o.byID[id] = outcome
	}
	if err != nil {
		o.failures = append(o.failures, err)
	}
	o.mu.Unlock()
	o.out.Emit(outcome.Status, id, outcome.Reason)
}

func (o *Outcomes) isDone(id string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.byID[id].Status == report.Done
}

func (o *Outcomes) anyFailed() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.failures) > 0
}

// allDone is for when all work has stopped.
func (o *Outcomes) allDone() bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(o.byID)), func(outcome Outcome) bool { return outcome.Status != report.Done })
}

// Close returns the outcomes, and an error that joins the failures or says that the run was interrupted.
func (o *Outcomes) Close(ctx context.Context) (map[string]Outcome, error) {
	if ctx.Err() != nil && !o.allDone() {
		return o.byID, fmt.Errorf("interrupted: %w", context.Cause(ctx))
	}
	return o.byID, errors.Join(o.failures...)
}

// abridged keeps an error that affects every object of a level from filling the screen.
func abridged(err error) error {
	const most = 10
	lines := strings.Split(err.Error(), "\n")
	if len(lines) <= most {
		return err
	}
	return errors.New(strings.Join(append(lines[:most], "and more"), "\n"))
}
