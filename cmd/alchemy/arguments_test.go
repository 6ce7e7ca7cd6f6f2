package main

import (
	"io"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

func TestArrange(t *testing.T) {
	var deployed deployedFlags
	root := &cli.Command{Name: "alchemy", Subcommands: []*cli.Command{
		{Name: "apply", Aliases: []string{"deploy"}, Flags: append(deployed.flags(), switchFlag("dry-run", new(bool), ""))},
		{Name: "vet", ArgsUsage: "[PATH...]", Flags: deployed.stack.flags()},
		{Name: "rollout", Subcommands: []*cli.Command{
			{Name: "undo", ArgsUsage: "ID", Flags: append(deployed.flags(), &cli.IntFlag{Name: "to-revision"})},
		}},
	}}
	for given, want := range map[string]string{
		"rollout undo web --to-revision 1":        "rollout undo --to-revision=1 -- web",
		"--stage prod rollout --sandbox undo web": "rollout undo --stage=prod --sandbox -- web",
		"--stage apply vet apply":                 "vet --stage=apply -- apply",
		"deploy -f=a --dry-run=false":             "deploy --file=a --dry-run=false --",
		"apply -fa=b -dry-run":                    "apply --file=a=b --dry-run --",
		"vet a --set x=1,2 b --set y= -- --c":     "vet --set=x=1,2 --set=y= -- a b --c",
		"rollout undo help":                       "rollout undo -- help",
		"help rollout undo":                       "rollout undo --help",
		"rollout undo -h --typo":                  "rollout undo --help",
		"":                                        "--help",

		"aply":                      `error: unknown command "aply"; did you mean apply?`,
		"help nothing":              `error: unknown command "nothing"`,
		"rollout":                   "error: a command is needed: undo",
		"apply --dryrun":            "error: unknown flag --dryrun; did you mean --dry-run?",
		"apply --dry":               "error: unknown flag --dry; did you mean --dry-run?",
		"--dry-run vet":             "error: unknown flag --dry-run",
		"apply -x":                  "error: unknown flag -x",
		"apply shop":                `error: unexpected argument "shop"; a stack's path goes after -f`,
		"apply --dry-run false":     `error: unexpected argument "false"; a stack's path goes after -f`,
		"rollout undo":              "error: ID is missing",
		"rollout undo web api":      `error: unexpected argument "api"`,
		"apply --stage":             "error: --stage needs a value",
		"apply --context=":          "error: --context needs a value",
		"apply --stage --dry-run":   "error: --stage needs a value",
		"apply -f one --file other": "error: --file can be given only once",
	} {
		words, err := arrange(root, strings.Fields(given))
		got := strings.TrimPrefix(strings.Join(words, " "), "alchemy ")
		if err != nil {
			got, _, _ = strings.Cut("error: "+err.Error(), "\n")
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", given, got, want)
		}
	}
}

func TestAFlagTakesAValueInEveryCommandOrInNone(t *testing.T) {
	valued := map[string]bool{}
	walk(newRootCommand(ui.New(nil, io.Discard, io.Discard)), func(command *cli.Command) {
		for _, flag := range command.Flags {
			for _, name := range flag.Names() {
				if elsewhere, seen := valued[name]; seen && elsewhere != takesValue(flag) {
					t.Errorf("%s of %s differs from the flag of that name in another command", dashed(name), command.Name)
				}
				valued[name] = takesValue(flag)
			}
		}
	})
}
