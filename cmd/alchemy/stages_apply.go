package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/schema"
)

// stagePlans is a plan or an apply of several stages.
type stagePlans struct {
	*stageRuns
	// planned has the stages that compiled, and digest is empty unless every stage can be applied.
	planned *applier.StagesPlan
	digest  string
	byName  map[string]*stageSession
}

// stageSession is one stage's own copy of the command's flags, which prints to that stage's terminal.
type stageSession struct {
	*planner
	run  *stageRun
	plan *schema.Plan
}

// planStages compiles and plans every stage, and shows the changes. forApply makes an unset secret an error.
func (p *planner) planStages(c *cli.Context, forApply bool) (*stagePlans, error) {
	runs, err := p.stages.open(c, p.term)
	if err != nil {
		return nil, err
	}
	all := &stagePlans{stageRuns: runs, byName: map[string]*stageSession{}}
	for _, run := range all.runs {
		one, s := *p, *p.session
		s.term, s.options.NeedSecrets = run.term.Terminal, forApply
		one.session, one.stack.stage = &s, run.Name
		all.byName[run.Name] = &stageSession{planner: &one, run: run}
	}
	all.each(c.Context, func(run *stageRun) (err error) {
		s := all.byName[run.Name]
		s.plan, err = s.load(c.Context)
		return err
	})
	var stages []applier.Stage
	for _, run := range all.runs {
		if s := all.byName[run.Name]; run.status() == applier.Done {
			// A stage's terminal has no live progress, so its Follower needs no Close.
			options := s.applierOptions(c.Context, s.deployed(s.plan), applyAction, s.term.Follow())
			stages = append(stages, applier.Stage{Plan: s.plan, After: run.After, Options: options})
		}
	}
	all.planned = applier.PlanStages(c.Context, stages, all.parallel)
	if len(stages) == len(all.runs) {
		all.digest = all.planned.Digest()
	}

	var shown []*applier.Changes
	for _, stage := range all.planned.Stages {
		all.byName[stage.Plan.Stage].run.err = stage.Err
		if stage.Changes != nil {
			shown = append(shown, stage.Changes)
		}
	}
	if view := p.view(); !all.isJSON || forApply {
		view.Aside = all.isJSON
		p.term.StagePlans(shown, view)
	}
	for _, run := range all.runs {
		all.show(run)
	}
	return all, nil
}

// changing names the stages that have changes.
func (all *stagePlans) changing() (names []string) {
	for _, stage := range all.planned.Stages {
		if stage.Changes != nil && !stage.Changes.Empty() {
			names = append(names, stage.Plan.Stage)
		}
	}
	return names
}

// showStages is plan --stages. It reports whether any stage has changes.
func (p *planner) showStages(c *cli.Context) (differs bool, err error) {
	all, err := p.planStages(c, false)
	if err != nil {
		return false, err
	}
	for _, stage := range all.planned.Stages {
		if stage.Changes != nil && all.isJSON {
			err = cmp.Or(err, all.byName[stage.Plan.Stage].term.JSON(stage.Changes))
		}
	}
	differs = len(all.changing()) > 0
	if all.digest != "" && !all.isJSON && differs {
		p.term.Print("\nDigest of all the stages: " + all.digest)
	}
	return differs, cmp.Or(all.end(all.digest), all.planned.Check(p.options.Expect), err)
}

// applyStages is apply --stages. It asks once for all the stages.
func (p *planner) applyStages(c *cli.Context) error {
	all, err := p.planStages(c, true)
	if err != nil {
		return err
	}
	if all.digest == "" {
		for _, run := range all.runs {
			if run.status() == applier.Done {
				run.skipped = "another stage cannot be applied"
			}
		}
		p.term.Error(errors.New("nothing was changed in any stage"))
		return all.end("")
	}
	if err := cmp.Or(all.planned.Check(p.options.Expect), c.Err()); err != nil {
		return err
	}
	if names := all.changing(); len(names) > 0 && !p.yes {
		if err := p.term.Confirm(c.Context, all.question(names)); err != nil {
			return err
		}
	}
	defer surviveClosedPipe()()
	results, err := all.planned.Apply(c.Context, p.options.Expect, func(r applier.StageResult) {
		s := all.byName[r.Stage]
		if s.run.skipped = r.Skipped; r.Skipped == "" {
			s.run.err = s.endApply(r.Result, r.Err)
			all.show(s.run)
		}
	})
	if results == nil {
		return err
	}
	var outcomes []ui.StageOutcome
	for _, run := range all.runs {
		outcomes = append(outcomes, ui.StageOutcome{Stage: run.Name, Status: run.status(), Reason: run.skipped})
	}
	p.term.StageOutcomes(outcomes, ui.View{Aside: all.isJSON})
	return all.end(all.digest)
}

// question names each stage with its clusters.
func (all *stagePlans) question(changing []string) string {
	var stages []string
	for _, name := range changing {
		stages = append(stages, name+" on "+strings.Join(all.byName[name].clusters, " and "))
	}
	return fmt.Sprintf("%s %s, stages %s?", applyAction, all.byName[changing[0]].plan.Name, strings.Join(stages, ", "))
}
