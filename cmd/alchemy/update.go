package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
)

func newOutdatedCommand(term *ui.Terminal) *cli.Command {
	var stack stackFlags
	var exitIfOutdated bool
	output := newReportFormat()
	return &cli.Command{
		Name:      "outdated",
		Usage:     "List each remote source with its current, newest allowed and latest version",
		UsageText: "alchemy outdated --exit-code",
		Flags:     append(stack.everyStageFlags(), exitCodeFlag(&exitIfOutdated), output.flag()),
		Action: func(c *cli.Context) error {
			sources, err := compiler.Outdated(c.Context, stack.file(), stack.options(term))
			switch {
			case err != nil:
			case output.isJSON():
				err = term.JSON(map[string][]compiler.SourceStatus{"sources": sources})
			case len(sources) == 0:
				term.Print("The stack has no remote source.")
			default:
				var rows [][]string
				for _, s := range sources {
					rows = append(rows, []string{strings.Join(s.Resources, ", "), s.Current, s.Allowed, s.Latest, s.Source})
				}
				term.Table([]string{"RESOURCE", "CURRENT", "ALLOWED", "LATEST", "SOURCE"}, rows)
			}
			if err == nil && exitIfOutdated && slices.ContainsFunc(sources, func(s compiler.SourceStatus) bool { return s.Outdated }) {
				return errDifferences
			}
			return err
		},
	}
}

func newUpdateCommand(term *ui.Terminal) *cli.Command {
	var stack stackFlags
	var how compiler.UpdateOptions
	s := newSession(term)
	s.output = newReviewFormat()
	return &cli.Command{
		Name:        "update",
		Usage:       "Update remote sources to the newest allowed versions, and show what changes",
		Description: "An ID is a resource or a glob. With none, every source is updated. It needs no cluster.",
		UsageText:   "alchemy update postgres --latest",
		ArgsUsage:   "[ID...]",
		Flags: append(stack.everyStageFlags(), switchFlag("latest", &how.Latest, "also raise versions and version tags in the stack's YAML"),
			stack.kubeVersionFlag(), stack.apiVersionsFlag(), s.detailFlag(), s.output.flag()),
		Action: func(c *cli.Context) error {
			how.IDs = c.Args().Slice()
			updated, reviewErr := compiler.Update(c.Context, stack.file(), stack.options(term), how)
			if updated == nil {
				return reviewErr
			}
			all, err := s.compare(c.Context, updated.Stages, "compared with the earlier pins")
			if s.output.isJSON() {
				return cmp.Or(reviewErr, err, term.JSON(map[string]any{"pins": orEmpty(updated.Pins), "edits": orEmpty(updated.Edits), "stages": orEmpty(all)}))
			}
			// Markdown is for a pull request, whose own diff shows the pins.
			report := term.Print
			if s.output.isMarkdown() {
				report = term.Progress
			}
			for _, line := range describeUpdate(updated) {
				report(line)
			}
			if len(all) > 0 {
				report("")
				s.showStages(all)
			}
			if reviewErr != nil {
				term.Note("the files are updated, but the result could not be reviewed")
			}
			return cmp.Or(reviewErr, err)
		},
	}
}

func describeUpdate(updated *compiler.Updated) (lines []string) {
	for _, e := range updated.Edits {
		if e.Manual == "" {
			lines = append(lines, fmt.Sprintf("%s: %s: raised %s to %s", e.Position, e.Resource, e.From, e.To))
		} else {
			lines = append(lines, fmt.Sprintf("%s: %s: change %s to %s yourself, since %s, and then run `alchemy lock`", cmp.Or(e.Position.String(), e.Source), e.Resource, e.From, e.To, e.Manual))
		}
	}
	for _, change := range updated.Pins {
		lines = append(lines, describePinChange(change))
	}
	if len(lines) == 0 {
		return []string{"Every source is at the newest that the stack allows."}
	}
	return lines
}
