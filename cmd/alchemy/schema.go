package main

import (
	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/ui"
)

func newSchemaCommand(term *ui.Terminal) *cli.Command {
	output := newFormat("cue", "json")
	return &cli.Command{
		Name:  "schema",
		Usage: "Print the schema of a stack, in CUE or as JSON Schema for editors",
		Flags: []cli.Flag{output.flag()},
		Action: func(*cli.Context) error {
			text, err := compiler.Schema(output.chosen)
			if err != nil {
				return err
			}
			term.Print(string(text))
			return nil
		},
	}
}
