package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/schema"
)

// stagePlans is a plan or an apply of several stages.
type stagePlans struct {
	*stageRuns
	// expected is the digest that --expect gave for them all.
	expected string
	// planned has what was worked out for each stage.
	planned map[*stageRun]*plannedStage
}

type plannedStage struct {
	*planner
	plan    *schema.Plan
	changes *applier.Changes
}

// planStages works out every stage's changes, and shows them. forApply makes an unset secret an error.
func (p *planner) planStages(c *cli.Context, forApply bool) (*stagePlans, error) {
	runs, err := p.stages.open(c, p.term)
	if err != nil {
		return nil, err
	}
	all := &stagePlans{runs, p.options.Expect, map[*stageRun]*plannedStage{}}
	for _, run := range all.runs {
		one, s := *p, *p.session
		s.term, s.options.Expect, s.options.NeedSecrets = run.term.Terminal, "", forApply
		one.session, one.stack.stage = &s, run.Name
		all.planned[run] = &plannedStage{planner: &one}
	}
	all.each(c.Context, false, func(run *stageRun) error { return all.planned[run].workOut(c.Context, all.isFollowed(run)) })
	var shown []*applier.Changes
	for _, run := range all.runs {
		if changes := all.planned[run].changes; changes != nil {
			shown = append(shown, changes)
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

func (all *stagePlans) isFollowed(first *stageRun) bool {
	return slices.ContainsFunc(all.runs, func(run *stageRun) bool { return slices.Contains(run.After, first.Name) })
}

// workOut fails if an apply of the stage would. A stage that others follow must become ready, except where no pod runs.
func (s *plannedStage) workOut(ctx context.Context, isFollowed bool) (err error) {
	if s.plan, err = s.load(ctx); err != nil {
		return err
	}
	inSandbox := s.cluster.sandbox || slices.ContainsFunc(s.plan.Resources, func(resource schema.Resource) bool { return resource.Cluster.Sandbox != "" })
	s.options.Wait = s.options.Wait || isFollowed && !inSandbox
	s.use(ctx, s.deployed(s.plan), "", func(a *applier.Applier) { s.changes, err = a.Plan(ctx, s.plan) })
	if err != nil {
		return err
	}
	return s.obstacle("apply", s.changes)
}

// digest stands for the changes of all the stages. It is empty unless each of them could be applied.
func (all *stagePlans) digest() string {
	hash := sha256.New()
	for _, run := range all.runs {
		if run.status() != applier.Done {
			return ""
		}
		hash.Write([]byte(all.planned[run].changes.Digest))
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

func (all *stagePlans) checkExpected() error {
	if digest := all.digest(); all.expected != "" && digest != "" && all.expected != digest && !all.finished() {
		return fmt.Errorf("the digest of these stages' changes is %s, not the expected %s", digest, all.expected)
	}
	return nil
}

// finished reports whether the expected changes have all been made already, so that the job can be run again.
func (all *stagePlans) finished() bool {
	return len(all.changing()) == 0 && slices.ContainsFunc(all.runs, func(run *stageRun) bool { return all.planned[run].changes.Meets(all.expected) })
}

// changing names the stages that have changes.
func (all *stagePlans) changing() (names []string) {
	for _, run := range all.runs {
		if changes := all.planned[run].changes; changes != nil && !changes.Empty() {
			names = append(names, run.Name)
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
	for _, run := range all.runs {
		if changes := all.planned[run].changes; changes != nil && all.isJSON {
			err = cmp.Or(err, run.term.JSON(changes))
		}
	}
	if digest := all.digest(); digest != "" && !all.isJSON && len(all.changing()) > 0 {
		p.term.Print("\nDigest of all the stages: " + digest)
	}
	return len(all.changing()) > 0, cmp.Or(all.end(all.digest()), all.checkExpected(), err)
}

// applyStages is apply --stages: one question, and then each stage when those that it follows are ready.
func (p *planner) applyStages(c *cli.Context) error {
	all, err := p.planStages(c, true)
	if err != nil {
		return err
	}
	digest := all.digest()
	if digest == "" {
		for _, run := range all.runs {
			if run.status() == applier.Done {
				run.skipped = "another stage cannot be applied"
			}
		}
		p.term.Error(errors.New("nothing was changed in any stage"))
		return all.end("")
	}
	if err := cmp.Or(all.checkExpected(), c.Err()); err != nil {
		return err
	}
	if names := all.changing(); len(names) > 0 && !p.yes {
		if err := p.term.Confirm(c.Context, all.question(names)); err != nil {
			return err
		}
	}
	defer surviveClosedPipe()()
	all.each(c.Context, true, func(run *stageRun) error {
		s := all.planned[run]
		// If an earlier stage has altered this one's changes, they are shown and asked for again.
		s.approved, s.options.JobDigest = s.changes.Digest, digest
		if p.options.Expect != "" {
			s.options.Expect = s.changes.Digest
		}
		run.err = s.apply(c.Context, s.plan)
		all.show(run)
		return run.err
	})
	var outcomes []ui.StageOutcome
	for _, run := range all.runs {
		outcomes = append(outcomes, ui.StageOutcome{Stage: run.Name, Status: run.status(), Reason: run.skipped})
	}
	p.term.StageOutcomes(outcomes, ui.View{Aside: all.isJSON})
	return all.end(digest)
}

// question names each stage with its clusters.
func (all *stagePlans) question(changing []string) string {
	var stack string
	var stages []string
	for _, run := range all.runs {
		if s := all.planned[run]; slices.Contains(changing, run.Name) {
			stack, stages = s.plan.Name, append(stages, run.Name+" on "+strings.Join(s.clusters, " and "))
		}
	}
	return fmt.Sprintf("Apply these changes to %s, stages %s?", stack, strings.Join(stages, ", "))
}
