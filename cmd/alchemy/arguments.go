package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// commandLine is the user's words, sorted into their parts.
type commandLine struct {
	// path is the names that lead to command, the program's first.
	path    []string
	command *cli.Command
	flags   []flagUse
	args    []string
}

// flagUse is one flag as it was given.
type flagUse struct {
	name, value string
	hasValue    bool
}

// arrange checks the words and puts them in the one order that urfave/cli reads
// in full: commands, flags, arguments. It would take a later flag for an argument.
func arrange(root *cli.Command, words []string) ([]string, error) {
	switch {
	case slices.Equal(words, []string{"--version"}):
		words = []string{"version"}
	case len(words) > 0 && words[0] == "help":
		words = append([]string{"--help"}, words[1:]...)
	}
	line := readCommandLine(root, words)
	if len(line.command.Subcommands) > 0 && len(line.args) > 0 {
		return nil, line.errorf("unknown command %q%s", line.args[0], didYouMean(line.args[0], commandNames(line.command), ""))
	}
	if len(words) == 0 || slices.ContainsFunc(line.flags, flagUse.isHelp) {
		return append(line.path, "--help"), nil
	}
	if len(line.command.Subcommands) > 0 {
		return nil, line.errorf("a command is needed: %s", strings.Join(commandNames(line.command), ", "))
	}
	flags, err := line.checkedFlags()
	if err != nil {
		return nil, err
	}
	return slices.Concat(line.path, flags, []string{"--"}, line.args), line.checkArgs()
}

func readCommandLine(root *cli.Command, words []string) commandLine {
	// A flag may come before its command, so a name takes a value in every command or in none.
	valued := map[string]bool{}
	walk(root, func(command *cli.Command) {
		for _, flag := range command.Flags {
			for _, name := range flag.Names() {
				valued[name] = takesValue(flag)
			}
		}
	})
	line := commandLine{path: []string{root.Name}, command: root}
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case word == "--":
			line.args = append(line.args, words[i+1:]...)
			return line
		case strings.HasPrefix(word, "-") && word != "-":
			use := readFlag(word, valued)
			// In `--stage $UNSET --dry-run`, the second flag must not pass for a value.
			if valued[use.name] && !use.hasValue && i+1 < len(words) && !strings.HasPrefix(words[i+1], "--") {
				i++
				use.value, use.hasValue = words[i], true
			}
			line.flags = append(line.flags, use)
		case len(line.args) == 0 && line.command.Command(word) != nil:
			line.command = line.command.Command(word)
			line.path = append(line.path, word)
		default:
			line.args = append(line.args, word)
		}
	}
	return line
}

func readFlag(word string, valued map[string]bool) flagUse {
	var use flagUse
	use.name, use.value, use.hasValue = strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
	if _, known := valued[use.name]; !known && valued[word[1:2]] {
		return flagUse{name: word[1:2], value: word[2:], hasValue: true} // as in -ojson
	}
	return use
}

func (u flagUse) isHelp() bool { return u.name == "help" || u.name == "h" }

// checkedFlags refuses a flag that would be ignored: unknown, empty, or overridden by its repeat.
func (l commandLine) checkedFlags() ([]string, error) {
	var words []string
	seen := map[cli.Flag]bool{}
	for _, use := range l.flags {
		flag := findFlag(l.command, use.name)
		switch {
		case flag == nil && (use.name == "n" || use.name == "namespace"):
			return nil, l.errorf("unknown flag %s; a namespace is set in the stack's file", dashed(use.name))
		case flag == nil:
			return nil, l.errorf("unknown flag %s%s", dashed(use.name), didYouMean(use.name, flagNames(l.command), "--"))
		case takesValue(flag) && use.value == "":
			return nil, l.errorf("%s needs a value", dashed(use.name))
		case takesValue(flag) && seen[flag] && !isRepeatable(flag):
			return nil, l.errorf("%s can be given only once", dashed(use.name))
		}
		seen[flag] = true
		word := dashed(flag.Names()[0])
		if use.hasValue {
			word += "=" + use.value
		}
		words = append(words, word)
	}
	return words, nil
}

// checkArgs holds the arguments to the command's ArgsUsage.
func (l commandLine) checkArgs() error {
	wanted := strings.Fields(l.command.ArgsUsage)
	switch given := len(l.args); {
	case given < len(wanted) && !strings.HasPrefix(wanted[given], "["):
		return l.errorf("%s is missing", wanted[given])
	case given <= len(wanted) || strings.Contains(l.command.ArgsUsage, "..."):
		return nil
	case len(wanted) == 0 && findFlag(l.command, "f") != nil:
		return l.errorf("unexpected argument %q; a stack's path goes after -f", l.args[0])
	}
	return l.errorf("unexpected argument %q", l.args[len(wanted)])
}

func (l commandLine) errorf(format string, args ...any) error {
	return fmt.Errorf("%s\nsee `%s --help`", fmt.Sprintf(format, args...), strings.Join(l.path, " "))
}

func commandNames(parent *cli.Command) (names []string) {
	for _, command := range parent.Subcommands {
		names = append(names, command.Name)
	}
	return names
}

func flagNames(command *cli.Command) (names []string) {
	for _, flag := range command.Flags {
		names = append(names, flag.Names()[0])
	}
	return names
}

func findFlag(command *cli.Command, name string) cli.Flag {
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func takesValue(flag cli.Flag) bool { return flag.(cli.DocGenerationFlag).TakesValue() }

func isRepeatable(flag cli.Flag) bool {
	_, ok := flag.(cli.DocGenerationSliceFlag)
	return ok
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
