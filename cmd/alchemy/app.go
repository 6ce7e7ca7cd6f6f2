package main

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

// newRootCommand lists the commands in the order of the help page.
// A command's ArgsUsage, such as "ID", "[ID]" or "[PATH...]", also sets how many arguments it takes.
// Its UsageText holds its examples, one on each line.
func newRootCommand(term *ui.Terminal) *cli.Command {
	return &cli.Command{
		Name:        "alchemy",
		Usage:       "Deploy stacks to Kubernetes",
		Description: "`alchemy COMMAND --help` lists a command's flags.",
		UsageText:   "alchemy init\nalchemy apply --sandbox",
		Subcommands: slices.Concat(
			category("Write and check a stack",
				newInitCommand(term), newImportCommand(term), newVetCommand(term), newBuildCommand(term),
				newDiffCommand(term), newGraphCommand(term), newSchemaCommand(term)),
			category("Manage remote sources", newLockCommand(term), newOutdatedCommand(term), newUpdateCommand(term)),
			category("Deploy", newPlanCommand(term), newApplyCommand(term), newRollbackCommand(term), newDestroyCommand(term)),
			category("Operate a deployed stack",
				overStages(newStatusCommand, term), newRolloutCommand(term), newLogsCommand(term), newTestCommand(term),
				overStages(newDriftCommand, term), overStages(newHistoryCommand, term), newOutputCommand(term), newStateCommand(term)),
			category("Other commands", newSandboxCommand(term), newVersionCommand(term), newCompletionCommand(term)),
		),
	}
}

func category(title string, commands ...*cli.Command) []*cli.Command {
	for _, command := range commands {
		command.Category = title
	}
	return commands
}

func run(ctx context.Context, term *ui.Terminal, words []string) error {
	root := newRootCommand(term)
	if len(words) > 0 && words[0] == completeWord {
		_, err := term.Write([]byte(complete(root, words[1:])))
		return err
	}
	arranged, err := arrange(root, words)
	if err != nil {
		return err
	}
	if line := readCommandLine(root, arranged[1:]); slices.ContainsFunc(line.flags, flagUse.isHelp) {
		term.Help(helpFor(line.path, line.command))
		return nil
	}
	return runArranged(ctx, term, root, arranged)
}

const wordsKey = "words"

// wordsOf is the command line, as arrange gave it.
func wordsOf(c *cli.Context) []string { return c.App.Metadata[wordsKey].([]string) }

func runArranged(ctx context.Context, term *ui.Terminal, root *cli.Command, arranged []string) error {
	walk(root, func(command *cli.Command) {
		command.HideHelpCommand = true // or "help" and "h" could not be arguments
		command.OnUsageError = func(_ *cli.Context, err error, _ bool) error { return err }
	})
	app := &cli.App{
		Name:                      root.Name,
		Commands:                  root.Subcommands,
		Metadata:                  map[string]any{wordsKey: arranged},
		Writer:                    term,
		HideHelpCommand:           true,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {}, // main picks the exit code
	}
	return app.RunContext(ctx, arranged)
}

// walk visits a command and all those under it.
func walk(command *cli.Command, visit func(*cli.Command)) {
	visit(command)
	for _, sub := range command.Subcommands {
		walk(sub, visit)
	}
}
