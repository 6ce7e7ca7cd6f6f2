package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

func newOutputCommand(term *ui.Terminal) *cli.Command {
	var deployed deployedFlags
	output := newReportFormat()
	return &cli.Command{
		Name:        "output",
		Usage:       "Print the outputs that the last apply recorded",
		Description: "ID prints one resource's outputs. ID.OUTPUT prints only that value, for scripts.",
		UsageText:   "alchemy output web.url",
		ArgsUsage:   "[ID[.OUTPUT]]",
		Flags:       append(deployed.flags(), output.flag()),
		Action: func(c *cli.Context) error {
			stack, err := deployed.open(c.Context, term)
			if err != nil {
				return err
			}
			wanted, name, single := strings.Cut(c.Args().First(), ".")
			if c.Args().Present() {
				if _, err := stack.State.Resource(wanted); err != nil {
					return err
				}
			}
			outputs := map[string]map[string]json.RawMessage{}
			for id, r := range stack.State.Resources {
				if len(r.Outputs) > 0 && (id == wanted || !c.Args().Present()) {
					outputs[id] = r.Outputs
				}
			}
			switch value, recorded := outputs[wanted][name]; {
			case single && !recorded:
				return unknownOutput(wanted, name, slices.Sorted(maps.Keys(outputs[wanted])))
			case single && output.isJSON():
				return term.JSON(value)
			case single:
				term.Output(value)
			case output.isJSON():
				return term.JSON(outputs)
			default:
				term.Outputs(outputs)
			}
			return nil
		},
	}
}

func unknownOutput(id, name string, recorded []string) error {
	if len(recorded) == 0 {
		return fmt.Errorf("%s has no outputs until it has been applied in full", id)
	}
	return fmt.Errorf("%s has no recorded output %q; it has %s", id, name, strings.Join(recorded, ", "))
}
