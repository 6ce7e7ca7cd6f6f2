package main

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/internal/dev/docs"
)

func TestDocsCommands(t *testing.T) {
	p := commandsPage{t: t, takers: map[string][]string{}, flags: map[string]ui.HelpEntry{}}
	page := "\n## Commands\n"
	for _, command := range newRootCommand(ui.New(nil, io.Discard, io.Discard)).Subcommands {
		page += p.command(command.Name, command)
	}
	page += "\n## Shared flags\n\nThe cluster commands are " + docs.CodeList(p.takers["kubeconfig"]) + ".\n"
	for _, group := range flagGroups {
		page += "\n### " + group.title + "\n" + docs.Header("flag", "commands", "description")
		for _, name := range group.names {
			page += docs.Row("`"+p.flags[name].Name+"`", p.whoTakes(name), flagSentence(p.flags[name]))
		}
	}
	page += "\n## Exit codes\n" + docs.Header("code", "meaning") +
		docs.Row(fmt.Sprint(exitSuccess), "Success.") +
		docs.Row(fmt.Sprint(exitFailure), "The command failed, was refused or was interrupted.") +
		docs.Row(fmt.Sprint(exitDifferences), "`drift` left drift unrepaired, or `--exit-code` found a difference.")
	docs.CheckPage(t, "../../docs/reference/commands.md", page)
}

// commandsPage collects the shared flags while it describes the commands.
type commandsPage struct {
	t      *testing.T
	flags  map[string]ui.HelpEntry
	takers map[string][]string
}

func (p commandsPage) command(name string, command *cli.Command) (text string) {
	// Subcommands that differ only in their example, as the shells do, share their parent's section.
	if slices.ContainsFunc(command.Subcommands, func(sub *cli.Command) bool { return len(sub.Flags) > 0 }) {
		for _, sub := range command.Subcommands {
			text += p.command(name+" "+sub.Name, sub)
		}
		return text
	}
	text = fmt.Sprintf("\n### %s\n\n`%s`: %s", name, synopsis([]string{name}, command), sentence(command.Usage+". "+command.Description))
	if len(command.Aliases) > 0 {
		text += " Alias: " + docs.CodeList(command.Aliases) + "."
	}
	text += "\n\n```sh\n" + strings.Join(examples(command), "\n") + "\n```\n"
	var own string
	for _, flag := range command.Flags {
		key, entry := flag.Names()[0], flagHelp(flag)
		if formats := choices(flag); formats != nil {
			entry.Text = "the output format: `text` (the default) or `json`, unless the command's section lists others"
			if !slices.Equal(formats, newReportFormat().choices) {
				own += "- `-o FORMAT`: `" + formats[0] + "` (the default), " + docs.CodeList(formats[1:]) + ".\n"
			}
		}
		if slices.Contains(ownFlags(command), flag) {
			own += "- `" + entry.Name + "`: " + flagSentence(entry) + "\n"
			continue
		}
		if other, seen := p.flags[key]; seen && other != entry {
			p.t.Errorf("%s has two descriptions: %v and %v", dashed(key), other, entry)
		}
		p.flags[key], p.takers[key] = entry, append(p.takers[key], name)
	}
	if own != "" {
		text += "\n" + own
	}
	return text
}

// whoTakes lists the commands that take a flag. If that is most cluster commands, it lists the exceptions.
func (p commandsPage) whoTakes(flag string) string {
	without := func(names, others []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
	}
	takers, cluster := p.takers[flag], p.takers["kubeconfig"]
	lacking, more := without(cluster, takers), without(takers, cluster)
	if len(lacking) > len(cluster)/3 {
		return docs.CodeList(takers)
	}
	text := "cluster commands"
	if len(lacking) > 0 {
		text += " except " + docs.CodeList(lacking)
	}
	if len(more) > 0 {
		text += "; also " + docs.CodeList(more)
	}
	return text
}

// codeInHelp matches what is code already, a flag, a variable, or an argument's name.
var codeInHelp = regexp.MustCompile("`[^`]*`|\\B(-o (json|images)|--?[a-z][a-z-]*)|\\$[A-Z_]+|\\b(ID|N|REF|PATH)\\b([./][A-Z]+)?")

// flagSentence also marks the name of the flag's value as code.
func flagSentence(flag ui.HelpEntry) string {
	value := flag.Name[strings.LastIndex(flag.Name, " ")+1:]
	return sentence(strings.Replace(flag.Text, " "+value, " `"+value+"`", 1))
}

// sentence turns help text into Markdown.
func sentence(text string) string {
	text = codeInHelp.ReplaceAllStringFunc(strings.TrimRight(text, ". "), func(code string) string { return "`" + strings.Trim(code, "`") + "`" })
	return strings.ToUpper(text[:1]) + text[1:] + "."
}
