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
		Name:        "apply",
		Aliases:     []string{"deploy"},
		Usage:       "Make the cluster match the stack",
		Description: "It shows the plan and asks first. It waits for workloads only with --wait, or where a resource sets wait.",
		UsageText:   "alchemy apply --sandbox\nalchemy apply --stage prod --yes --rollback-on-failure",
		Flags: p.flags(
			p.yesFlag(),
			dryRunFlag(&dryRun),
			&cli.StringFlag{Name: "expect", Destination: &p.options.Expect, Usage: "apply only the changes that plan gave this `DIGEST`; repeating a finished apply succeeds"},
			p.timeoutFlag(),
			failFastFlag(&p.options.FailFast),
			p.messageFlag(),
			switchFlag("rollback-on-failure", &p.options.RollbackOnFailure, "wait as --wait does, and if anything fails, roll back to the last deployed revision and exit 1"),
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
