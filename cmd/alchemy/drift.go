package main

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/ui"
)

func newDriftCommand(term *ui.Terminal) *cli.Command {
	s := newSession(term)
	s.output = newReviewFormat()
	var (
		stack   stackFlags
		cluster clusterFlags
		options applier.DriftOptions
	)
	return &cli.Command{
		Name:        "drift",
		Usage:       "Report the objects that were deleted or changed out of band",
		Description: "Exits 2 if any drift remains.",
		Flags: slices.Concat(stack.flags(), []cli.Flag{
			s.onlyFlag(),
			switchFlag("missing-only", &options.MissingOnly, "ignore fields"),
			switchFlag("repair", &options.Repair, "recreate the missing objects"),
			switchFlag("revert", &options.Revert, "put the changed fields back"),
			s.yesFlag(),
			s.detailFlag(),
		}, cluster.flags(), []cli.Flag{s.addressTimeoutFlag()}, s.flags()),
		Action: func(c *cli.Context) error {
			if options.MissingOnly && options.Revert {
				return errors.New("--missing-only ignores the fields that --revert would put back: use one of them")
			}
			plan, err := stack.inspect(c.Context, term)
			if err != nil {
				return err
			}
			var report *applier.DriftReport
			s.use(c.Context, deployedFlags{stack: stack, cluster: cluster}, "Mend these objects of", func(a *applier.Applier) { report, err = a.Drift(c.Context, plan, options) })
			switch {
			case report == nil:
				return err
			case s.output.isJSON():
				err = errors.Join(err, term.JSON(report))
			case err == nil || report.Result != nil:
				term.Drift(report, s.view())
			}
			if err == nil && slices.ContainsFunc(report.Objects, func(d applier.Drift) bool { return !d.Mended }) {
				return errDifferences
			}
			return s.explain("drift", report.Result, err)
		},
	}
}
