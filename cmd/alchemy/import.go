package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/importer"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/state/inventory"
	"github.com/alchemy/alchemy/schema"
)

func newImportCommand(term *ui.Terminal) *cli.Command {
	return &cli.Command{
		Name:        "import",
		Usage:       "Write a stack for existing Helm releases or a helmfile",
		Subcommands: []*cli.Command{newImportHelmCommand(term), newImportHelmfileCommand(term)},
	}
}

func newImportHelmCommand(term *ui.Terminal) *cli.Command {
	var (
		cluster      clusterFlags
		namespace    string
		all          bool
		repositories cli.StringSlice
	)
	target := importFlags{output: newReportFormat()}
	return &cli.Command{
		Name:        "helm",
		ArgsUsage:   "[RELEASE...]",
		Usage:       "Write a stack for the Helm releases in a cluster",
		Description: "It changes nothing in the cluster. It exits 1 if a release cannot be imported exactly, and still writes the others.",
		UsageText:   "alchemy import helm -n monitoring --dir monitoring",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Destination: &namespace, Usage: "the `NAMESPACE` of the releases"},
			&cli.BoolFlag{Name: "all-namespaces", Aliases: []string{"A"}, Destination: &all, DisableDefaultText: true, Usage: "import from every namespace"},
			&cli.StringSliceFlag{Name: "repo", Destination: &repositories, Usage: "the `URL` of a repository or registry to search for charts, before those that Helm knows"},
		}, target.flags(), cluster.flags()),
		Action: func(c *cli.Context) error {
			if all == (namespace != "") {
				return errors.New("give either -n NAMESPACE or -A")
			}
			return target.write(c.Context, term, func() (*importer.Import, error) {
				member, err := inventory.Connect(c.Context, schema.Connection{}, cluster.inventoryOptions(term))
				if err != nil {
					return nil, err
				}
				return importer.FromHelm(c.Context, member.Client, importer.HelmOptions{
					Namespace: namespace, Releases: c.Args().Slice(), Repositories: repositories.Value(), Context: cluster.context, Progress: term.Progress,
				})
			})
		},
	}
}

func newImportHelmfileCommand(term *ui.Terminal) *cli.Command {
	var environments cli.StringSlice
	target := importFlags{output: newReportFormat()}
	return &cli.Command{
		Name:      "helmfile",
		ArgsUsage: "PATH",
		Usage:     "Write a stack for a helmfile, with a stage for each environment",
		UsageText: "alchemy import helmfile helmfile.yaml --dir platform",
		Flags: append(target.flags(), &cli.StringSliceFlag{
			Name: "environment", Aliases: []string{"e"}, Destination: &environments, DefaultText: "all", Usage: "the `NAME` of an environment to import",
		}),
		Action: func(c *cli.Context) error {
			return target.write(c.Context, term, func() (*importer.Import, error) {
				return importer.FromHelmfile(c.Context, importer.HelmfileOptions{
					Path: c.Args().First(), Dir: target.dir, Environments: environments.Value(), Progress: term.Progress,
				})
			})
		},
	}
}

// importFlags say where an import goes, and how it is reported.
type importFlags struct {
	dir    string
	output *format
}

func (f *importFlags) flags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "dir", Destination: &f.dir, Value: ".", DefaultText: "this folder", TakesFile: true, Usage: "the `DIR` to write the stack into"},
		f.output.flag(),
	}
}

func (f *importFlags) write(ctx context.Context, term *ui.Terminal, read func() (*importer.Import, error)) error {
	if err := importer.CheckFolder(f.dir); err != nil {
		return err
	}
	stack, err := read()
	if err == nil {
		err = stack.Write(ctx, f.dir, compiler.Options{Progress: term.Progress, Warn: term.Warn})
	}
	if err != nil {
		return err
	}
	r := stack.Report
	if f.output.isJSON() {
		err = term.JSON(importer.Report{Files: orEmpty(r.Files), Resources: orEmpty(r.Resources), Problems: orEmpty(r.Problems), Notes: orEmpty(r.Notes)})
	} else {
		printImport(term, r, f.dir)
	}
	if err == nil && len(r.Problems) > 0 {
		return errReported
	}
	return err
}

func printImport(term *ui.Terminal, r importer.Report, dir string) {
	// A note that several releases share is printed once.
	var messages []string
	places := map[string][]string{}
	for _, note := range r.Notes {
		if places[note.Message] == nil {
			messages = append(messages, note.Message)
		}
		places[note.Message] = append(places[note.Message], note.Place)
	}
	for _, message := range messages {
		term.Note(strings.Join(places[message], ", ") + ": " + strings.ReplaceAll(message, "\n", "\n  "))
	}
	for _, problem := range r.Problems {
		term.Error(fmt.Errorf("%s: %s", problem.Place, strings.ReplaceAll(problem.Message, "\n", "\n  ")))
	}
	if len(r.Resources) == 0 {
		term.Print("Nothing was imported.")
		return
	}
	next := "Review the files, then run `alchemy plan` there."
	if len(r.Problems) > 0 {
		next = "The import is not exact: settle the errors above before you apply."
	}
	term.Print(fmt.Sprintf("Imported into %s: %s\n%s", dir, strings.Join(r.Resources, ", "), next))
}
