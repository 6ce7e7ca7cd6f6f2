package applier

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/alchemy/alchemy/internal/state"
)

// outcomes collects how each resource's work ends.
type outcomes struct {
	mu       sync.Mutex
	byID     map[string]*Outcome
	failures []error
}

func (o *outcomes) expect(changes *Changes) {
	o.byID = map[string]*Outcome{}
	for _, resource := range changes.Resources {
		o.byID[resource.ID] = &Outcome{ID: resource.ID, Action: resource.Action}
	}
}

// set records an ending. A failure stands, whatever else the resource goes on to do.
func (o *outcomes) set(id string, status Status, reason string, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if outcome := o.byID[id]; outcome.Status != Failed {
		outcome.Status, outcome.Reason = status, reason
	}
	if err != nil {
		o.failures = append(o.failures, err)
	}
}

func (o *outcomes) anyFailed() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.failures) > 0
}

func (r *run) finish(id string, err error) {
	if errors.Is(err, context.Canceled) {
		r.skip(id, "the run was interrupted")
		return
	}
	if err != nil {
		r.fail(id, err)
		return
	}
	r.outcomes.set(id, Done, "", nil)
	r.emit(EventDone, id, "")
}

func (r *run) fail(id string, err error) {
	r.outcomes.set(id, Failed, r.masker.Text(err.Error()), err)
	r.emit(EventFailed, id, err.Error())
}

func (r *run) skip(id, reason string) {
	r.outcomes.set(id, Skipped, reason, nil)
	r.emit(EventSkipped, id, reason)
}

// result sums the run up. The error joins every resource's failure.
func (r *run) result(ctx context.Context, changes *Changes, after *state.State) (*Result, error) {
	result := &Result{Changes: changes, Resources: []Outcome{}, Outputs: map[string]map[string]json.RawMessage{}}
	unfinished := false
	for _, resource := range changes.Resources {
		outcome := r.outcomes.byID[resource.ID]
		if outcome.Status == "" && resource.Action != None {
			r.skip(resource.ID, "deletes come last, and only when all else has succeeded")
		}
		if s := r.byID[resource.ID]; s != nil && s.extent == wholly && s.render != nil && outcome.Status == Done {
			outcome.Notes = r.masker.Text(s.render.notes)
		}
		if outcome.Status != "" {
			result.Resources, unfinished = append(result.Resources, *outcome), unfinished || outcome.Status != Done
		}
	}
	for id, record := range after.Resources {
		if len(record.Outputs) > 0 {
			result.Outputs[id] = record.Outputs
		}
	}
	if unfinished && ctx.Err() != nil {
		return result, fmt.Errorf("interrupted: %w", context.Cause(ctx))
	}
	return result, errors.Join(r.outcomes.failures...)
}
