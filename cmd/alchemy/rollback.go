package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

func newRollbackCommand(term *ui.Terminal) *cli.Command {
	s := newSession(term)
	var (
		deployed deployedFlags
		options  applier.RollbackOptions
		dryRun   bool
	)
	return &cli.Command{
		Name:        "rollback",
		Usage:       "Make the cluster match an earlier revision",
		Description: "N defaults to the newest deployed revision before the latest one. With --stack it needs no checkout.",
		UsageText:   "alchemy rollback --stack shop --stage prod",
		ArgsUsage:   "[N]",
		Flags: slices.Concat([]cli.Flag{
			s.yesFlag(),
			dryRunFlag(&dryRun),
			switchFlag("rerun-jobs", &options.RerunJobs, "apply the revision's Jobs too"),
			s.messageFlag(), onlyFlag(&s.only), s.detailFlag(), s.timeoutFlag(),
		}, s.changeFlags(), deployed.flags(), []cli.Flag{s.addressTimeoutFlag()}, s.flags()),
		Action: func(c *cli.Context) error {
			var err error
			if options.To, err = revisionArgument(c); err != nil {
				return err
			}
			stack, err := deployed.locate(c.Context, term)
			if err != nil {
				return err
			}
			if !dryRun {
				var result *applier.Result
				s.use(c.Context, deployed, "Roll back", func(a *applier.Applier) { result, err = a.Rollback(c.Context, stack, options) })
				return s.end("rollback", result, err, term.RolledBack)
			}
			var changes *applier.Changes
			s.use(c.Context, deployed, "", func(a *applier.Applier) { changes, err = a.PlanRollback(c.Context, stack, options) })
			if err != nil {
				return err
			}
			return s.preview("rollback", changes)
		},
	}
}
