package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

// commands lists the commands in the order of the help page.
// A command's ArgsUsage, such as "ID", "[ID]" or "[PATH...]", also sets how many arguments it takes.
func commands(term *ui.Terminal) []*cli.Command {
	return []*cli.Command{
		newInitCommand(term),
		newImportCommand(term),
		newVetCommand(term),
		newBuildCommand(term),
		newGraphCommand(term),
		newSchemaCommand(term),
		newLockCommand(term),
		newOutdatedCommand(term),
		newUpdateCommand(term),
		newDiffCommand(term),
		newPlanCommand(term),
		newApplyCommand(term),
		overStages(newHistoryCommand, term),
		newRollbackCommand(term),
		overStages(newDriftCommand, term),
		newDestroyCommand(term),
		overStages(newStatusCommand, term),
		newRolloutCommand(term),
		newLogsCommand(term),
		newTestCommand(term),
		newOutputCommand(term),
		newStateCommand(term),
		newSandboxCommand(term),
		newVersionCommand(term),
		newCompletionCommand(term),
	}
}

func run(ctx context.Context, term *ui.Terminal, words []string) error {
	root := &cli.Command{Name: "alchemy", Subcommands: commands(term)}
	if len(words) > 0 && words[0] == completeWord {
		_, err := term.Write([]byte(complete(root, words[1:])))
		return err
	}
	arranged, err := arrange(root, words)
	if err != nil {
		return err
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
		HelpName:                  root.Name,
		Usage:                     "deploy stacks to Kubernetes",
		UsageText:                 "alchemy COMMAND [ARGUMENTS] [FLAGS]",
		Description:               "Start with `alchemy init`. `alchemy COMMAND --help` lists a command's flags.",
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
