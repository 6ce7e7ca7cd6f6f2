package applier

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/alchemy/alchemy/schema"
)

// Stage is one of several stages of a stack that are applied together. Each has its own state, lock and history.
type Stage struct {
	Plan *schema.Plan
	// After names the other stages that must be applied and ready before this one starts.
	After []string
	// Options are this stage's own. StagesPlan.Apply takes one digest for all the stages, so their Expect
	// serves only to recognise a finished job that had Force or Rotate.
	Options Options
}

// PlannedStage is a stage with its changes.
type PlannedStage struct {
	Stage
	// Changes is nil if the stage could not be planned.
	Changes *Changes
	// Err is why the stage could not be planned, or why applying it would fail.
	Err error
}

// StagesPlan is the planned changes of several stages.
type StagesPlan struct {
	Stages   []PlannedStage
	parallel int
}

// StageResult is how the apply of one stage ended.
type StageResult struct {
	// Stage is the stage's name.
	Stage string
	// Result and Err are what Applier.Apply returned.
	Result *Result
	Err    error
	// Skipped is why the stage never started, if it did not.
	Skipped string
}

// PlanStages plans every stage, at most parallel at a time, and changes nothing.
// Two stages that would write one object with different content both get an error.
// A stage that others follow gets Options.Wait, unless it goes to a sandbox, where no pod runs.
func PlanStages(ctx context.Context, stages []Stage, parallel int) *StagesPlan {
	p := &StagesPlan{parallel: max(parallel, 1)}
	for _, stage := range stages {
		followed := slices.ContainsFunc(stages, func(other Stage) bool { return slices.Contains(other.After, stage.Plan.Stage) })
		stage.Options.Wait = stage.Options.Wait || followed && !stage.inSandbox()
		p.Stages = append(p.Stages, PlannedStage{Stage: stage})
	}
	writes := make([]stageWrites, len(stages))
	var group errgroup.Group
	group.SetLimit(p.parallel)
	for i := range p.Stages {
		group.Go(func() error {
			s := &p.Stages[i]
			if s.Changes, writes[i], s.Err = New(s.Options).planWrites(ctx, s.Plan); s.Err == nil {
				s.Err = s.Changes.Check("apply")
			}
			return nil
		})
	}
	_ = group.Wait() // each stage has its own error
	p.refuseCollisions(writes)
	return p
}

func (s Stage) inSandbox() bool {
	return s.Options.Sandbox || slices.ContainsFunc(s.Plan.Resources, func(r schema.Resource) bool { return r.Cluster.Sandbox != "" })
}

// Digest identifies the changes of all the stages. It is empty if any stage has an error.
func (p *StagesPlan) Digest() string {
	hash := sha256.New()
	for _, s := range p.Stages {
		if s.Err != nil {
			return ""
		}
		hash.Write([]byte(s.Changes.Digest))
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Check returns an error if a stage has one, or if expected is set and is not the digest of the changes.
// It also accepts the digest of changes that have all been applied since, so that a finished job can be run again.
func (p *StagesPlan) Check(expected string) error {
	pending, applied := false, false
	for _, s := range p.Stages {
		if s.Err != nil {
			return fmt.Errorf("stage %s: %w", s.Plan.Stage, s.Err)
		}
		pending, applied = pending || !s.Changes.Empty(), applied || s.Changes.Meets(expected)
	}
	if digest := p.Digest(); expected != "" && expected != digest && (pending || !applied) {
		return fmt.Errorf("the digest of these stages' changes is %s, not the expected %s", digest, expected)
	}
	return nil
}

// Apply applies each stage once those that it follows have succeeded, and skips the stages that follow a failure.
// It changes nothing and returns only an error if Check(expected) fails, or if the stages cannot be ordered.
// Otherwise it returns a result for each stage, and the errors of those that failed or were skipped.
//
// The planned changes count as approved. If a stage's changes differ by the time it starts, it fails if
// expected is set, and its Options.Approve is called if not.
// finished may be nil. It is called as each stage ends, from that stage's goroutine.
func (p *StagesPlan) Apply(ctx context.Context, expected string, finished func(StageResult)) ([]StageResult, error) {
	if err := p.Check(expected); err != nil {
		return nil, err
	}
	order, err := newStageOrder(p.Stages, p.parallel)
	if err != nil {
		return nil, err
	}
	digest := p.Digest()
	results, errs := make([]StageResult, len(p.Stages)), make([]error, len(p.Stages))
	order.run(ctx, func(i int, skipped string) (failed bool) {
		s, r := p.Stages[i], &results[i]
		r.Stage, r.Skipped = s.Plan.Stage, skipped
		if skipped != "" {
			errs[i] = fmt.Errorf("stage %s was skipped: %s", r.Stage, skipped)
		} else if r.Result, r.Err = New(s.applyOptions(digest, expected != "")).Apply(ctx, s.Plan); r.Err != nil {
			errs[i] = fmt.Errorf("stage %s: %w", r.Stage, r.Err)
		}
		if finished != nil {
			finished(*r)
		}
		return r.Err != nil
	})
	return results, errors.Join(errs...)
}

// applyOptions approve the planned changes. With exact, they refuse any others.
func (s PlannedStage) applyOptions(jobDigest string, exact bool) Options {
	o := s.Options
	o.JobDigest, o.Expect = jobDigest, ""
	if !s.Changes.forced {
		o.Force, o.Rotate = false, nil // the job has finished, and is being repeated
	}
	if exact {
		o.Expect = s.Changes.Digest
	}
	o.Approve = func(changes *Changes) error {
		if s.Options.Approve == nil || changes.Digest == s.Changes.Digest {
			return nil
		}
		return s.Options.Approve(changes)
	}
	return o
}
