package main

import (
	"context"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

func newDriftCommand(term *ui.Terminal) *cli.Command {
	s := newSession(term)
	s.output = newReviewFormat()
	var (
		deployed deployedFlags
		options  applier.DriftOptions
	)
	return &cli.Command{
		Name:        "drift",
		Usage:       "Report the objects that were deleted or changed out of band",
		Description: "It compares with what was last applied, whatever the files say now. Exits 2 if any drift remains.",
		Flags: slices.Concat([]cli.Flag{
			s.onlyFlag(),
			switchFlag("missing-only", &options.MissingOnly, "ignore fields"),
			switchFlag("repair", &options.Repair, "recreate the missing objects"),
			switchFlag("revert", &options.Revert, "put the changed fields back"),
			s.yesFlag(),
			s.detailFlag(),
		}, deployed.flags(), []cli.Flag{s.addressTimeoutFlag()}, s.flags()),
		Action: func(c *cli.Context) error {
			if options.MissingOnly && options.Revert {
				return errors.New("--missing-only ignores the fields that --revert would put back: use one of them")
			}
			report, err := s.findDrift(c.Context, deployed, options)
			switch {
			case report == nil:
				return err
			case s.output.isJSON():
				err = errors.Join(err, term.JSON(report))
			case err == nil || report.Result != nil:
				term.Drift(report, s.view())
			}
			if err == nil && slices.ContainsFunc(report.Objects, func(d applier.Drift) bool { return !d.Repaired }) {
				return errDifferences
			}
			return s.explain("drift", report.Result, err)
		},
	}
}

// findDrift compiles the files, unless --stack stands in for them, to say what in them is not applied.
func (s *session) findDrift(ctx context.Context, deployed deployedFlags, o applier.DriftOptions) (report *applier.DriftReport, err error) {
	const action = "Mend these objects of"
	if deployed.name == "" && deployed.namespace == "" {
		plan, err := deployed.stack.inspect(ctx, s.term)
		if err == nil {
			s.use(ctx, deployed, action, func(a *applier.Applier) { report, err = a.Drift(ctx, plan, o) })
		}
		return report, offerStackFlag(err)
	}
	stack, err := deployed.locate(s.term)
	if err == nil {
		s.use(ctx, deployed, action, func(a *applier.Applier) { report, err = a.DriftStack(ctx, stack, o) })
	}
	return report, err
}
