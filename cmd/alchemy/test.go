package main

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

func newTestCommand(term *ui.Terminal) *cli.Command {
	s := newSession(term)
	var deployed deployedFlags
	return &cli.Command{
		Name:        "test",
		ArgsUsage:   "[ID]",
		Usage:       "Run the test hooks of the deployed charts, and show their logs",
		Description: "The hooks are those of each chart as it was last applied. They are deleted afterwards.",
		UsageText:   "alchemy test postgres",
		Flags:       slices.Concat([]cli.Flag{s.timeoutFlag(), s.takeOverFlag()}, deployed.flags(), s.flags()),
		Action: func(c *cli.Context) error {
			plan, err := deployed.planForHooks(c.Context, term)
			if err != nil {
				return err
			}
			var results []applier.TestResult
			s.use(c.Context, deployed, "", func(a *applier.Applier) { results, err = a.Test(c.Context, plan, c.Args().First()) })
			switch {
			case err != nil && len(results) == 0:
			case s.output.isJSON():
				err = errors.Join(err, term.JSON(map[string][]applier.TestResult{"tests": orEmpty(results)}))
			default:
				term.Tests(results)
			}
			if err == nil && slices.ContainsFunc(results, func(r applier.TestResult) bool { return !r.Passed }) {
				return errReported
			}
			return err
		},
	}
}
