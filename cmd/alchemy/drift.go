package main

import (
	"context"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/schema"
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
		Usage:       "Report the objects that were deleted or changed outside Alchemy",
		Description: "It compares the cluster with the last apply, not with the files. It exits 2 if any drift remains.",
		UsageText:   "alchemy drift --repair --revert",
		Flags: slices.Concat([]cli.Flag{
			onlyFlag(&s.only),
			switchFlag("missing-only", &options.MissingOnly, "report only the missing objects"),
			switchFlag("repair", &options.Repair, "recreate the missing objects"),
			switchFlag("revert", &options.Revert, "restore the changed fields"),
			s.dataLossFlag(),
			s.takeOverFlag(),
			s.yesFlag(),
			s.detailFlag(),
		}, deployed.flags(), []cli.Flag{s.addressTimeoutFlag()}, s.flags()),
		Action: func(c *cli.Context) error {
			if options.MissingOnly && options.Revert {
				return errors.New("--missing-only ignores the fields that --revert would restore: use one of them")
			}
			plan, err := deployed.planToCompare(c.Context, term)
			if err != nil {
				return err
			}
			var report *applier.DriftReport
			s.use(c.Context, deployed, "Repair these objects of", func(a *applier.Applier) { report, err = a.Drift(c.Context, plan, options) })
			switch {
			case report == nil:
				return err
			case s.output.isJSON():
				err = errors.Join(err, term.JSON(report))
			case err == nil || report.Result != nil || len(report.Failures) > 0:
				term.Drift(report, s.view())
			}
			if err == nil && slices.ContainsFunc(report.Objects, func(d applier.Drift) bool { return !d.Repaired }) {
				return errDifferences
			}
			return s.explain("drift", report.Result, err)
		},
	}
}

// planToCompare compiles the stack's files, so that drift can say what in them is not applied, and check a repair against
// their policies. With --stack it reads none.
func (f *deployedFlags) planToCompare(ctx context.Context, term *ui.Terminal) (*schema.Plan, error) {
	if f.name == "" && f.namespace == "" {
		plan, err := f.stack.inspect(ctx, term)
		if err == nil {
			plan.CheckPolicies = compiler.Policies(f.stack.file(), f.stack.options(term))
		}
		return plan, offerStackFlag(err)
	}
	stack, err := f.locate(ctx, term)
	return &schema.Plan{Stack: stack}, err
}
