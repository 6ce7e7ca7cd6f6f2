package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
)

func newInitCommand(term *ui.Terminal) *cli.Command {
	var cue bool
	output := newReportFormat()
	return &cli.Command{
		Name:        "init",
		ArgsUsage:   "[DIR]",
		Usage:       "Write a small stack to start from",
		Description: "The stack is named after its folder. No file is overwritten.",
		UsageText:   "alchemy init shop",
		Flags:       []cli.Flag{switchFlag("cue", &cue, "write CUE instead of YAML"), output.flag()},
		Action: func(c *cli.Context) error {
			written, err := compiler.Init(cmp.Or(c.Args().First(), "."), cue)
			if err != nil {
				return err
			}
			if output.isJSON() {
				return term.JSON(map[string][]string{"files": written})
			}
			for _, file := range written {
				term.Print("wrote " + file)
			}
			where := ""
			if c.Args().Present() {
				where = " in " + c.Args().First()
			}
			term.Print("\nTo try it with no cluster of your own, run `alchemy apply --sandbox`" + where + ".")
			return nil
		},
	}
}
