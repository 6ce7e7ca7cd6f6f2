package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/review"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
)

func newDiffCommand(term *ui.Terminal) *cli.Command {
	var stack stackFlags
	var values cli.StringSlice
	var stages string
	var exitOnChanges bool
	s := newSession(term)
	s.output = newReviewFormat()
	return &cli.Command{
		Name:        "diff",
		Usage:       "Compare the objects at a git revision with the working tree's, with no cluster",
		Description: "REF defaults to HEAD. -f may also name a kustomization, manifests or a chart.",
		UsageText:   "alchemy diff origin/main -o markdown --fail-on deletes,grants",
		ArgsUsage:   "[REF]",
		Flags: append(stack.flags(), stagesFlag(&stages), valuesFlag(&values), stack.kubeVersionFlag(), stack.apiVersionsFlag(), onlyFlag(&s.only), s.detailFlag(),
			failOnFlag(&s.options.Refuse), exitCodeFlag(&exitOnChanges), s.output.flag()),
		Action: func(c *cli.Context) error {
			if err := checkStagesFlag(c, stages); err != nil {
				return err
			}
			options, ref := stack.options(term), cmp.Or(c.Args().First(), "HEAD")
			options.Only, options.Plain, options.Values = s.only.Value(), stack.path != "", values.Value()
			comparisons, violations := compiler.Diff(c.Context, stack.file(), options, compiler.DiffOptions{Ref: ref, Stages: commaSeparated([]string{stages})})
			if comparisons == nil {
				return violations
			}
			all, err := s.compare(c.Context, comparisons, "compared with "+ref)
			if err != nil {
				return err
			}
			switch {
			case stages == "" && s.output.isJSON():
				err = term.JSON(all[0])
			case s.output.isJSON():
				err = term.JSON(map[string][]*applier.Changes{"stages": all})
			default:
				s.showStages(all)
			}
			for _, changes := range all {
				err = cmp.Or(err, changes.Check("apply"))
			}
			if err = cmp.Or(violations, err); err == nil && exitOnChanges && slices.ContainsFunc(all, func(c *applier.Changes) bool { return !c.Empty() }) {
				return errDifferences
			}
			return err
		},
	}
}

// stagesFlag is --stages for a command with no cluster.
func stagesFlag(patterns *string) cli.Flag {
	return &cli.StringFlag{Name: "stages", Destination: patterns, Usage: "work on every stage that matches a comma-separated `LIST` of names or globs"}
}

func checkStagesFlag(c *cli.Context, patterns string) error {
	if patterns != "" && slices.ContainsFunc(wordsOf(c), func(word string) bool { return strings.HasPrefix(word, "--stage=") }) {
		return errors.New("--stages cannot go with --stage")
	}
	return nil
}

// compare works out each stage's changes. basis says what they start from.
func (s *session) compare(ctx context.Context, comparisons []compiler.Comparison, basis string) (all []*applier.Changes, err error) {
	for _, comparison := range comparisons {
		changes, err := applier.Compare(ctx, comparison.Before, comparison.After)
		if err != nil {
			return nil, err
		}
		changes.Resources = slices.DeleteFunc(changes.Resources, func(r applier.ResourceChange) bool { return !comparison.Selected[r.ID] })
		for i, r := range changes.Resources {
			changes.Resources[i].Warnings = append(r.Warnings, comparison.Warnings[r.ID]...)
		}
		changes.Notes = slices.Concat([]string{basis + "; the cluster was not consulted"}, changes.Notes, comparison.Notes)
		if s.options.Refuse != nil {
			changes.Refusals = append(changes.Refusals, s.options.Refuse(changes)...)
		}
		all = append(all, changes)
	}
	return all, nil
}

func (s *session) showStages(all []*applier.Changes) {
	if len(all) == 1 {
		s.term.Plan(all[0], s.view())
	} else {
		s.term.StagePlans(all, s.view())
	}
}

func failOnFlag(refuse *func(*applier.Changes) []string) cli.Flag {
	return &cli.StringSliceFlag{
		Name: "fail-on", Usage: "refuse changes with any consequence in the comma-separated `LIST`: " + strings.Join(review.Consequences, ", "),
		Action: func(_ *cli.Context, values []string) error {
			names := commaSeparated(values)
			for _, name := range names {
				if !slices.Contains(review.Consequences, name) {
					return fmt.Errorf("--fail-on %s: use any of %s", name, strings.Join(review.Consequences, ", "))
				}
			}
			*refuse = func(changes *applier.Changes) []string { return review.Refusals(changes, names) }
			return nil
		},
	}
}
