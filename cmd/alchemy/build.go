package main

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/outdir"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
)

func newBuildCommand(term *ui.Terminal) *cli.Command {
	var stack stackFlags
	var out, stages string
	var only cli.StringSlice
	output := newFormat("yaml", "json", "images")
	return &cli.Command{
		Name:        "build",
		Usage:       "Print the rendered objects in apply order",
		Description: "The YAML is for kubectl, -o json is a saved plan for `apply --plan`, and -o images lists the container images.",
		UsageText:   "alchemy build --stage prod\nalchemy build --stages '*' --out rendered",
		Flags: append(stack.flags(), stack.kubeVersionFlag(), stack.apiVersionsFlag(),
			onlyFlag(&only),
			&cli.StringFlag{Name: "out", Destination: &out, TakesFile: true, Usage: "write a file for each object and a kustomization to `DIR`, for Argo CD or Flux"},
			stagesFlag(&stages), output.flag()),
		Action: func(c *cli.Context) error {
			options := stack.options(term)
			options.Only = only.Value()
			switch err := checkStagesFlag(c, stages); {
			case err != nil:
				return err
			case out != "" && output.chosen != "yaml":
				return errors.New("--out writes YAML, so it cannot go with -o " + output.chosen)
			case out != "":
				return export(c.Context, term, stack.file(), options, out, commaSeparated([]string{stages}))
			case stages != "":
				return errors.New("--stages gives each stage a folder, so it needs --out")
			case output.isJSON() && len(options.Only) > 0:
				return errors.New("a saved plan is always whole: give --only to `apply --plan` instead")
			}
			options.AllowGenerated = !output.isJSON()
			plan, err := compiler.Compile(c.Context, stack.file(), options)
			if err != nil {
				return err
			}
			if output.isJSON() {
				return term.JSON(plan)
			}
			if output.chosen == "images" {
				images, err := compiler.Images(c.Context, plan, options)
				for _, image := range images {
					term.Print(image)
				}
				return err
			}
			objects, err := compiler.ObjectsForKubectl(c.Context, plan, options)
			if err != nil {
				return err
			}
			return term.Objects(objects)
		},
	}
}

// export writes nothing unless every stage can be written.
func export(ctx context.Context, term *ui.Terminal, path string, options compiler.Options, out string, patterns []string) (err error) {
	stages := []compiler.Stage{{Name: options.Stage}}
	if len(patterns) > 0 {
		if stages, err = compiler.Stages(ctx, path, patterns); err != nil {
			return err
		}
	}
	var folders []*outdir.Folder
	var stack string
	for _, stage := range stages {
		dir := out
		if options.Stage = stage.Name; len(patterns) > 0 {
			dir = filepath.Join(out, stage.Name)
		}
		exported, err := compiler.Export(ctx, path, options)
		if err != nil {
			return err
		}
		folder, err := outdir.Prepare(dir, exported)
		if err != nil {
			return err
		}
		folders, stack = append(folders, folder), exported.Name
	}
	if len(patterns) > 0 && len(options.Only) == 0 {
		folders = append(folders, outdir.RemovedStages(out, stack, func(stage string) bool {
			_, err := compiler.Stages(ctx, path, []string{stage})
			return err != nil && ctx.Err() == nil
		})...)
	}
	for _, folder := range folders {
		summary, err := folder.Write()
		if err != nil {
			return err
		}
		term.Progress(summary)
	}
	return nil
}
