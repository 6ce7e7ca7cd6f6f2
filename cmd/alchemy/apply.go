package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/schema"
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
			p.timeoutFlag(),
			switchFlag("fail-fast", &p.options.FailFast, "fail a wait as soon as its rollout is stuck, and not at --timeout"),
			p.messageFlag(),
			switchFlag("rollback-on-failure", &p.rollbackOnFailure, "wait as --wait does, and if anything fails, go back to the last deployed revision"),
		),
		Action: func(c *cli.Context) error {
			p.options.Wait = p.options.Wait || p.rollbackOnFailure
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
			return p.apply(c.Context, plan)
		},
	}
}

func (p *planner) apply(ctx context.Context, plan *schema.Plan) (err error) {
	var result *applier.Result
	p.use(ctx, p.deployed(plan), "Apply these changes to", func(a *applier.Applier) { result, err = a.Apply(ctx, plan) })
	if p.rollbackOnFailure && err != nil && result != nil && ctx.Err() == nil {
		return p.rollBackFailure(ctx, p.deployed(plan), plan.Stack, result, err)
	}
	return p.end("apply", result, err, p.term.Applied)
}
