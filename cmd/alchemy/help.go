package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

// flagGroups sorts the flags that commands share by purpose, in the order of the help page and the reference.
var flagGroups = []struct {
	title string
	names []string
}{
	{"Choosing the stack", []string{"file", "stage", "set", "stack", "state-namespace", "plan", "stages", "parallel-stages", "only"}},
	{"Rendering with no cluster", []string{"kube-version", "api-versions", "values"}},
	{"Approving changes", []string{"yes", "dry-run", "expect", "fail-on", "exit-code"}},
	{"What is applied", []string{"force", "rotate", "refresh", "no-hooks", "message"}},
	{"Overriding safety checks", []string{"recreate", "allow-data-loss", "take-over", "allow-empty", "no-preflight"}},
	{"Waiting", []string{"wait", "timeout", "fail-fast", "rollback-on-failure", "address-timeout", "lock-timeout"}},
	{"Connecting to the cluster", []string{"kubeconfig", "context", "sandbox", "as", "as-group", "retry-timeout", "parallel"}},
	{"Output", []string{"output", "detail", "verbose"}},
}

// helpFor describes the command that the names in path lead to.
func helpFor(path []string, command *cli.Command) ui.Help {
	help := ui.Help{Summary: command.Usage, Usage: synopsis(path, command), Description: command.Description, Examples: examples(command)}
	add := func(title string, entry ui.HelpEntry) {
		if len(help.Sections) == 0 || help.Sections[len(help.Sections)-1].Title != title {
			help.Sections = append(help.Sections, ui.HelpSection{Title: title})
		}
		last := &help.Sections[len(help.Sections)-1]
		last.Entries = append(last.Entries, entry)
	}
	for _, sub := range command.Subcommands {
		add(cmp.Or(sub.Category, "Commands"), ui.HelpEntry{Name: strings.Join(sub.Names(), ", "), Text: sub.Usage})
	}
	if len(command.Flags) > 0 {
		help.Usage += " [FLAGS]"
	}
	for _, flag := range ownFlags(command) {
		add("Flags", flagHelp(flag))
	}
	for _, group := range flagGroups {
		for _, name := range group.names {
			if flag := findFlag(command, name); flag != nil {
				add(group.title, flagHelp(flag))
			}
		}
	}
	return help
}

func synopsis(path []string, command *cli.Command) string {
	if len(command.Subcommands) > 0 {
		return strings.Join(path, " ") + " COMMAND"
	}
	return strings.TrimSpace(strings.Join(path, " ") + " " + command.ArgsUsage)
}

// examples are the lines of a command's UsageText. A command that has none shows the first of each subcommand's.
func examples(command *cli.Command) (lines []string) {
	if command.UsageText != "" {
		return strings.Split(command.UsageText, "\n")
	}
	for _, sub := range command.Subcommands {
		lines = append(lines, examples(sub)[0])
	}
	return lines
}

// ownFlags are the flags of a command that are in no group.
func ownFlags(command *cli.Command) []cli.Flag {
	own := slices.Clone(command.Flags)
	for _, group := range flagGroups {
		own = slices.DeleteFunc(own, func(flag cli.Flag) bool { return slices.Contains(group.names, flag.Names()[0]) })
	}
	return own
}

// flagHelp follows urfave/cli, where the word in backticks in a flag's Usage names its value.
func flagHelp(flag cli.Flag) ui.HelpEntry {
	var names []string
	for _, name := range slices.Backward(flag.Names()) {
		names = append(names, dashed(name))
	}
	documented := flag.(cli.DocGenerationFlag)
	entry := ui.HelpEntry{Name: strings.Join(names, ", "), Text: documented.GetUsage()}
	if parts := strings.SplitN(entry.Text, "`", 3); len(parts) == 3 {
		entry = ui.HelpEntry{Name: entry.Name + " " + parts[1], Text: strings.Join(parts, "")}
	}
	var notes []string
	if byDefault := documented.GetDefaultText(); takesValue(flag) && byDefault != "" {
		notes = append(notes, "default: "+byDefault)
	}
	if isRepeatable(flag) {
		notes = append(notes, "repeatable")
	}
	if len(notes) > 0 {
		entry.Text += " (" + strings.Join(notes, "; ") + ")"
	}
	return entry
}
