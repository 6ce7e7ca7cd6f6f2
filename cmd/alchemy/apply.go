package main

import (
	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/ui"
)

func newApplyCommand(term *ui.Terminal) *cli.Command {
	p := &planner{session: newSession(term)}
	var dryRun, rollBack bool
	return &cli.Command{
		Name:    "apply",
		Aliases: []string{"deploy"},
		Usage:   "Make the cluster match the stack",
		Flags: p.flags(
			p.yesFlag(),
			switchFlag("dry-run", &dryRun, "only show the changes, as plan does"),
			&cli.StringFlag{Name: "expect", Destination: &p.options.Expect, Usage: "refuse changes other than those that plan gave this `DIGEST`"},
			p.timeoutFlag(),
			p.messageFlag(),
			switchFlag("rollback-on-failure", &rollBack, "wait as --wait does, and if anything fails, go back to the last deployed revision"),
		),
		Action: func(c *cli.Context) error {
			p.options.Wait = p.options.Wait || rollBack
			if dryRun {
				_, err := p.show(c.Context)
				return err
			}
			plan, err := p.load(c.Context)
			if err != nil {
				return err
			}
			var result *applier.Result
			p.use(c.Context, p.where(plan), "Apply these changes to", func(a *applier.Applier) { result, err = a.Apply(c.Context, plan) })
			if rollBack && err != nil && result != nil && c.Err() == nil {
				return p.rollBackFailure(c.Context, p.where(plan), plan.Stack, result, err)
			}
			return p.end("apply", result, err, term.Applied)
		},
	}
}
