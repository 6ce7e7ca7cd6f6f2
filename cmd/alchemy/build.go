package main

import (
	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
)

func newBuildCommand(term *ui.Terminal) *cli.Command {
	var stack stackFlags
	output := newFormat("yaml", "json")
	return &cli.Command{
		Name:        "build",
		Usage:       "Print the objects in apply order, or the plan as JSON",
		Description: "The YAML is for kubectl. The JSON is for `alchemy apply --plan`.",
		Flags:       append(stack.flags(), stack.kubeVersionFlag(), output.flag()),
		Action: func(c *cli.Context) error {
			options := stack.options(term)
			options.AllowGenerated = !output.isJSON()
			plan, err := compiler.Compile(c.Context, stack.file(), options)
			if err != nil {
				return err
			}
			if output.isJSON() {
				return term.JSON(plan)
			}
			objects, err := compiler.Objects(c.Context, plan, stack.options(term))
			if err != nil {
				return err
			}
			return term.Objects(objects)
		},
	}
}
