package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
)

func newSchemaCommand(term *ui.Terminal) *cli.Command {
	var stack stackFlags
	output := newFormat("cue", "json")
	return &cli.Command{
		Name:        "schema",
		Usage:       "Print the schema of a stack, in CUE or as JSON Schema for editors",
		Description: "It includes your own kinds, from the stack that -f names or the one in this folder.",
		UsageText:   "alchemy schema -o json > alchemy.schema.json",
		Flags:       []cli.Flag{stack.fileFlag(), output.flag()},
		Action: func(c *cli.Context) error {
			text, err := compiler.Schema(c.Context, stack.file(), output.chosen)
			if err != nil && stack.path == "" && c.Err() == nil {
				if !errors.Is(err, compiler.ErrNoStack) {
					term.Warn("the kinds of the stack in this folder are left out, as it has an error: run `alchemy vet`")
				}
				text, err = compiler.Schema(c.Context, "", output.chosen)
			}
			if err != nil {
				return err
			}
			term.Print(string(text))
			return nil
		},
	}
}
