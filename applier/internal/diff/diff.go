// Package diff works out a ChangeSet from the state, what is desired and what was observed.
// It sends no request and changes none of its inputs: what it lacks, it returns as questions.
package diff

import (
	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/wanted"
)

// Input is all that the diff goes by.
type Input struct {
	Request  model.Request
	Recorded *model.Recorded
	Desired  *model.Desired
	Wanted   *wanted.Index
	Observed model.Observed
	// Replan is set when one resource is planned again when it is applied.
	Replan *Replan
}

// Replan is what was approved for a resource that is planned again.
type Replan struct {
	Planned *model.ResourceChange
	Run     *model.ChangeSet
}

func (in Input) rules() keep.Rules {
	return keep.Rules{Request: in.Request, Recorded: in.Recorded, Wanted: in.Wanted}
}

// Compute returns the changes, or else the questions to answer before it is called again.
func Compute(in Input) (*model.ChangeSet, model.Questions, error) {
	var ask model.Questions
	changes := &model.ChangeSet{}
	for _, r := range in.Desired.Resources {
		changes.Resources = append(changes.Resources, classify(in, r, &ask))
	}
	addRemovals(in, changes)
	err := decideRemovals(in, changes, &ask)
	mustWait := !ask.None()
	// The autoscalers are asked for beside the dry runs, unless a dry run depends on them.
	if undecided := markAutoscaled(in, changes, &ask); err != nil || mustWait || undecided {
		return nil, ask, err
	}
	obstacles := obstaclesOf(in, changes)
	for _, r := range changes.Resources {
		if r.Writes() && r.Refused == nil {
			r.Blockers = obstacles.holdingPortsOf(r)
			preflight{in, r, obstacles, &ask}.run()
		}
	}
	if !ask.None() {
		return nil, ask, nil
	}
	for _, r := range changes.Resources {
		keepNeededWrites(in, r)
		addWarnings(in, r)
	}
	addCloudChanges(in, changes)
	for _, r := range changes.Resources {
		markNewIdentity(r)
	}
	changes.Notes = waivedRules(changes)
	changes.Refusals = refuseEmpty(in, changes)
	return changes, ask, nil
}
