package main

import (
	"embed"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

// completeWord starts the command line with which a shell's script asks for completions.
// The words typed so far follow it. The last is the one to complete, after "word=",
// since not every shell can pass an empty argument.
const completeWord = "__complete"

//go:embed completion
var completionScripts embed.FS

func newCompletionCommand(term *ui.Terminal) *cli.Command {
	completion := &cli.Command{
		Name: "completion", Usage: "Print the completion script for a shell",
		Description: "Put the line for your shell in its startup file. In zsh, it goes after compinit.",
	}
	for _, shell := range []struct{ name, load string }{
		{"bash", "source <(alchemy completion bash)"},
		{"zsh", "source <(alchemy completion zsh)"},
		{"fish", "alchemy completion fish | source"},
		{"powershell", "alchemy completion powershell | Out-String | Invoke-Expression"},
	} {
		completion.Subcommands = append(completion.Subcommands, &cli.Command{
			Name:      shell.name,
			Usage:     "Print the script for " + shell.name,
			UsageText: shell.load,
			Action: func(*cli.Context) error {
				script, err := completionScripts.ReadFile("completion/" + shell.name)
				if err != nil {
					return err
				}
				term.Print(string(script))
				return nil
			},
		})
	}
	return completion
}

// complete lists what the last word could be, each on a line with a tab before
// its description. Where it lists nothing, the shell offers files.
func complete(root *cli.Command, words []string) string {
	if len(words) == 0 {
		return ""
	}
	line := readCommandLine(root, words[:len(words)-1])
	typed := strings.TrimPrefix(words[len(words)-1], "word=")
	var list strings.Builder
	offer := func(word, description string) {
		if strings.HasPrefix(word, typed) {
			fmt.Fprintln(&list, strings.TrimSuffix(word+"\t"+strings.ReplaceAll(description, "`", ""), "\t"))
		}
	}
	switch flag := line.flagAwaitingValue(); {
	case flag != nil:
		for _, choice := range choices(flag) {
			offer(choice, "")
		}
	case strings.HasPrefix(typed, "-"):
		for _, flag := range line.command.Flags {
			offer(dashed(flag.Names()[0]), flag.(cli.DocGenerationFlag).GetUsage())
		}
	default:
		for _, command := range line.command.Subcommands {
			offer(command.Name, command.Usage)
		}
	}
	return list.String()
}

func (l commandLine) flagAwaitingValue() cli.Flag {
	if len(l.flags) == 0 {
		return nil
	}
	last := l.flags[len(l.flags)-1]
	if flag := findFlag(l.command, last.name); flag != nil && takesValue(flag) && !last.hasValue {
		return flag
	}
	return nil
}

func choices(flag cli.Flag) []string {
	if generic, ok := flag.(*cli.GenericFlag); ok {
		if output, ok := generic.Value.(*format); ok {
			return output.choices
		}
	}
	return nil
}
