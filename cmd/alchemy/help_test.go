package main

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

// invocation finds Alchemy's arguments in a line of shell.
var invocation = regexp.MustCompile(`alchemy ([^|>)]+)`)

func TestEveryCommandHasAnExampleThatItAccepts(t *testing.T) {
	root := newRootCommand(ui.New(nil, io.Discard, io.Discard))
	walk(root, func(command *cli.Command) {
		if len(command.Subcommands) > 0 {
			return
		}
		if command.UsageText == "" {
			t.Errorf("%s has no example", command.Name)
		}
		for _, example := range examples(command) {
			words := strings.Fields(invocation.FindStringSubmatch(example)[1])
			if _, err := arrange(root, words); err != nil || readCommandLine(root, words).command != command {
				t.Errorf("%q is not an example of %s: %v", example, command.Name, err)
			}
		}
	})
}

func TestEveryGroupedFlagExists(t *testing.T) {
	var names []string
	walk(newRootCommand(ui.New(nil, io.Discard, io.Discard)), func(command *cli.Command) { names = append(names, flagNames(command)...) })
	for _, group := range flagGroups {
		for _, name := range group.names {
			if !slices.Contains(names, name) {
				t.Errorf("no command has %s, which is in the group %q", dashed(name), group.title)
			}
		}
	}
}
