package main

import (
	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/ui"
)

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
			timeoutFlag("timeout", &p.options.WaitTimeout, applier.DefaultWaitTimeout, "how long to wait for a resource to be ready"),
		),
		Action: func(c *cli.Context) error {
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
			return p.end("apply", result, err, term.Applied)
		},
	}
}
