package main

import (
	"fmt"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

func newHistoryCommand(term *ui.Terminal) *cli.Command {
	s := newSession(term)
	var deployed deployedFlags
	return &cli.Command{
		Name:      "history",
		ArgsUsage: "[N]",
		Usage:     "List the stack's revisions, or show what revision N changed",
		UsageText: "alchemy history 7 --stage prod",
		Flags:     append(deployed.flags(), s.detailFlag(), s.output.flag()),
		Action: func(c *cli.Context) error {
			number, err := revisionArgument(c)
			if err != nil {
				return err
			}
			stack, err := deployed.locate(c.Context, term)
			if err != nil {
				return err
			}
			var revisions []applier.Revision
			var detail *applier.RevisionDetail
			s.use(c.Context, deployed, "", func(a *applier.Applier) {
				if number == 0 {
					revisions, err = a.History(c.Context, stack)
				} else {
					detail, err = a.Revision(c.Context, stack, number)
				}
			})
			switch {
			case err != nil:
				return err
			case s.output.isJSON() && detail != nil:
				return term.JSON(detail)
			case s.output.isJSON():
				return term.JSON(map[string][]applier.Revision{"revisions": orEmpty(revisions)})
			case detail != nil:
				term.Revision(detail, s.view())
			default:
				term.Revisions(revisions)
			}
			return nil
		},
	}
}

// revisionArgument is 0 if none is given.
func revisionArgument(c *cli.Context) (int, error) {
	if !c.Args().Present() {
		return 0, nil
	}
	number, err := strconv.Atoi(c.Args().First())
	if err != nil || number < 1 {
		return 0, fmt.Errorf("%q is not a revision's number, such as 3; `alchemy history` lists them", c.Args().First())
	}
	return number, nil
}
