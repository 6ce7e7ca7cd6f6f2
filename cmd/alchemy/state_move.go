package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

func newStateMoveCommand(term *ui.Terminal) *cli.Command {
	s := newSession(term)
	var (
		deployed deployedFlags
		from     applier.MoveOptions
	)
	return &cli.Command{
		Name:        "move",
		Usage:       "Move resources from another stack's state into this one, and change no object",
		Description: "With no ID it moves everything, including the history, and removes the old state. If it is interrupted, run it again.",
		UsageText:   "alchemy state move db --from-stack monolith",
		ArgsUsage:   "[ID...]",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "from-stack", Destination: &from.Stack, Usage: "the `NAME` of the stack to move from (required)"},
			&cli.StringFlag{Name: "from-stage", Destination: &from.Stage, DefaultText: "this stack's", Usage: "the `STAGE` to move from"},
			&cli.StringFlag{Name: "from-state-namespace", Destination: &from.StateNamespace, DefaultText: "this stack's", Usage: "the `NAMESPACE` of the state to move from"},
			s.yesFlag(),
		}, deployed.flags(), s.flags()),
		Action: func(c *cli.Context) error {
			if from.Stack == "" {
				return errors.New("--from-stack is missing: it names the stack that has the records")
			}
			stack, err := deployed.locate(c.Context, term)
			if err != nil {
				return err
			}
			from.Stage, from.StateNamespace, from.IDs = cmp.Or(from.Stage, stack.Stage), cmp.Or(from.StateNamespace, stack.State.Namespace), c.Args().Slice()
			if err := checkNames(from.Stack, from.Stage, from.StateNamespace); err != nil {
				return err
			}
			source := fmt.Sprintf("%s, stage %s, in namespace %s", from.Stack, from.Stage, from.StateNamespace)
			from.Approve = func(resources []applier.MovedResource) error {
				if s.yes {
					return nil
				}
				for _, r := range resources {
					for _, object := range r.Objects {
						term.Progress(r.ID + ": " + object.String())
					}
				}
				what := "these records"
				if len(from.IDs) == 0 {
					what = "all the records and the history"
				}
				return term.Confirm(c.Context, question("Move "+what+" of "+source+", to", stack.Name, stack.Stage, s.clusters))
			}
			var moved []applier.MovedResource
			s.use(c.Context, deployed, "", func(a *applier.Applier) { moved, err = a.Move(c.Context, stack, from) })
			if err != nil {
				return err
			}
			if s.output.isJSON() {
				return term.JSON(map[string][]applier.MovedResource{"moved": orEmpty(moved)})
			}
			for _, r := range moved {
				term.Print("moved " + r.ID)
			}
			if len(moved) == 0 {
				term.Print("Nothing was left to move.")
			} else {
				term.Print("No object was changed. Make the stacks' files match before you apply them.")
			}
			return nil
		},
	}
}
