package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
)

// vetReport is what vet found in one stack.
type vetReport struct {
	Path   string          `json:"path"`
	Errors compiler.Errors `json:"errors"`
	Notes  []string        `json:"notes"`
}

func newVetCommand(term *ui.Terminal) *cli.Command {
	var stack stackFlags
	var crds, values cli.StringSlice
	var staged, unusedValues bool
	output := newReportFormat()
	return &cli.Command{
		Name:  "vet",
		Usage: "Validate stacks and the objects that they render",
		Description: "A PATH is a stack, or any file that belongs to one. Every stage is checked unless --stage picks one. " +
			"-f may also name a kustomization, manifests or a chart.",
		UsageText: "alchemy vet --kube-version 1.34 --crds crds/",
		ArgsUsage: "[PATH...]",
		Flags: append(stack.flags(), stack.kubeVersionFlag(), stack.apiVersionsFlag(), valuesFlag(&values), &cli.StringSliceFlag{
			Name: "crds", Destination: &crds, TakesFile: true, Usage: "also validate custom resources against the CRDs in the file or folder `PATH`",
		}, switchFlag("staged", &staged, "also check the stacks of the files that git has staged, including deleted ones"),
			switchFlag("unused-values", &unusedValues, "also report each chart value that affects no object"), output.flag()),
		Action: func(c *cli.Context) error {
			var changed []string
			if staged {
				var err error
				if changed, err = stagedFiles(c.Context); err != nil {
					return err
				}
			}
			paths, err := compiler.Owners(c.Context, c.Args().Slice(), changed...)
			if err != nil {
				return err
			}
			if (stack.path != "" || !c.Args().Present() && !staged) && !slices.Contains(paths, stack.file()) {
				paths = append(paths, stack.file())
			}
			if len(paths) == 0 {
				term.Note("nothing was checked, as none of these paths belongs to a stack; -f names a stack file outright")
			}
			var failure error
			reports := []vetReport{}
			options := stack.options(term)
			options.CRDs, options.UnusedValues = crds.Value(), unusedValues
			for _, path := range paths {
				options.Plain, options.Values = path == stack.path, values.Value()
				notes, err := compiler.Vet(c.Context, path, options)
				if c.Err() != nil {
					return c.Err()
				}
				if err != nil {
					failure = errReported
				}
				reports = append(reports, vetReport{path, asErrors(err), orEmpty(notes)})
				if output.isJSON() {
					continue
				}
				for _, note := range notes {
					term.Note(note)
				}
				reportError(term, err)
			}
			if output.isJSON() {
				return errors.Join(term.JSON(map[string][]vetReport{"stacks": reports}), failure)
			}
			return failure
		},
	}
}

// stagedFiles lists the files that the next commit adds, changes or deletes, by their paths from the working folder.
func stagedFiles(ctx context.Context) ([]string, error) {
	up, err := gitOutput(ctx, "rev-parse", "--show-cdup")
	if err != nil {
		return nil, err
	}
	list, err := gitOutput(ctx, "diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z")
	var paths []string
	for name := range strings.SplitSeq(list, "\x00") {
		if name != "" {
			paths = append(paths, filepath.Join(strings.TrimSpace(up), name))
		}
	}
	return paths, err
}

func gitOutput(ctx context.Context, arguments ...string) (string, error) {
	output, err := exec.CommandContext(ctx, "git", arguments...).Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.TrimSpace(string(failure.Stderr)))
	}
	if err != nil {
		return "", fmt.Errorf("--staged: %w", err)
	}
	return string(output), nil
}

// asErrors converts any error to the compiler's form.
func asErrors(err error) compiler.Errors {
	found := compiler.Errors{}
	if err != nil && !errors.As(err, &found) {
		return compiler.Errors{{Message: err.Error()}}
	}
	return found
}
