package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

func newDestroyCommand(term *ui.Terminal) *cli.Command {
	s := newSession(term)
	var deployed deployedFlags
	var dryRun bool
	return &cli.Command{
		Name:  "destroy",
		Usage: "Delete the objects that the stack's state records",
		Description: "That includes the stack's own PersistentVolumeClaims and their data, unless they are retained. " +
			"It works even if the stack's resources have errors.",
		UsageText: "alchemy destroy --stage pr-42 --yes",
		Flags: slices.Concat([]cli.Flag{
			s.yesFlag(), dryRunFlag(&dryRun), s.dataLossFlag(), s.takeOverFlag(), s.detailFlag(),
			s.noHooksFlag(), s.timeoutFlag(),
		}, deployed.flags(), s.flags()),
		Action: func(c *cli.Context) error {
			plan, err := deployed.planToDestroy(c.Context, term)
			if err != nil {
				return err
			}
			if dryRun {
				var changes *applier.Changes
				s.use(c.Context, deployed, "", func(a *applier.Applier) { changes, err = a.PreviewDestroy(c.Context, plan) })
				if err != nil {
					return err
				}
				return s.preview("destroy", changes)
			}
			var result *applier.Result
			s.use(c.Context, deployed, "Destroy", func(a *applier.Applier) { result, err = a.Destroy(c.Context, plan) })
			return s.end("destroy", result, err, term.Destroyed)
		},
	}
}
