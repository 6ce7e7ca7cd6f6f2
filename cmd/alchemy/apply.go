package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

const applyAction = "Apply these changes to"

func newApplyCommand(term *ui.Terminal) *cli.Command {
	p := &planner{session: newSession(term)}
	var dryRun bool
	return &cli.Command{
		Name:    "apply",
		Aliases: []string{"deploy"},
		Usage:   "Make the cluster match the stack",
		Flags: p.flags(
			p.yesFlag(),
			switchFlag("dry-run", &dryRun, "only show the changes, as plan does"),
			&cli.StringFlag{Name: "expect", Destination: &p.options.Expect, Usage: "refuse changes other than those that plan gave this `DIGEST`"},
			p.timeoutFlag(),
			switchFlag("fail-fast", &p.options.FailFast, "fail a wait as soon as its rollout is stuck, and not at --timeout"),
			p.messageFlag(),
			switchFlag("rollback-on-failure", &p.options.RollbackOnFailure, "wait as --wait does, and if anything fails, go back to the last deployed revision"),
		),
		Action: func(c *cli.Context) error {
			if dryRun {
				_, err := p.show(c)
				return err
			}
			if p.stages.patterns != "" {
				return p.applyStages(c)
			}
			plan, err := p.load(c.Context)
			if err != nil {
				return err
			}
			var result *applier.Result
			p.use(c.Context, p.deployed(plan), applyAction, func(a *applier.Applier) { result, err = a.Apply(c.Context, plan) })
			return p.endApply(result, err)
		},
	}
}

// beforeRollback shows why the apply failed under --rollback-on-failure, with no advice to apply again.
func (s *session) beforeRollback(failed *applier.Result, err error) {
	if hasStarted(failed) {
		s.term.Stopped("apply", failed, err)
	} else {
		s.term.Error(err)
	}
	if failed.Revision != 0 {
		s.term.Progress("\nRolling back, as --rollback-on-failure asks.")
	}
}

// endApply reports how an apply went, and the rollback after it if there was one.
func (s *session) endApply(result *applier.Result, err error) error {
	failure, rolledBack := errors.AsType[*applier.RollbackError](err)
	if !rolledBack {
		return s.end("apply", result, err, s.term.Applied)
	}
	if s.output.isJSON() {
		err = errors.Join(err, s.term.JSON(result))
	}
	if result.Rollback != nil {
		reportError(s.term, s.explain("rollback", result.Rollback, failure.Rollback))
	}
	return err
}
