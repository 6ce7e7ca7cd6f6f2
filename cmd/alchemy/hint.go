package main

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/compiler"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// suggester is command, less any --set that is not needed to find the stack: `rollback --set tag=BROKEN` would mislead.
// It reads the files again only once a command is asked for.
func (f deployedFlags) suggester(ctx context.Context) func(words ...string) string {
	needed := sync.OnceValue(func() *deployedFlags {
		if f.found != nil && len(f.stack.set.Value()) > 0 {
			without, err := compiler.Locate(ctx, f.stack.file(), compiler.Options{Stage: f.stack.stage})
			if err == nil && without.Name == f.found.Name && without.Cluster == f.found.Cluster && without.State == f.found.State {
				f.stack.set = cli.StringSlice{}
			}
		}
		return &f
	})
	return func(words ...string) string { return needed().command(words...) }
}

// command spells out another command for the same stack, stage and cluster, so that it is safe to paste.
func (f *deployedFlags) command(words ...string) string {
	give := func(flag, value string) {
		if value != "" {
			words = append(words, flag, value)
		}
	}
	give("-f", f.stack.path)
	give("--stack", f.name)
	give("--state-namespace", f.namespace)
	give("--stage", f.stack.stage)
	for _, param := range f.stack.set.Value() {
		give("--set", param)
	}
	give("--kubeconfig", f.cluster.kubeconfig)
	give("--context", f.cluster.context)
	give("--as", f.cluster.as)
	for _, group := range f.cluster.asGroups.Value() {
		give("--as-group", group)
	}
	if f.cluster.sandbox {
		words = append(words, "--sandbox")
	}
	return spell(words)
}

// suggestAgain is suggest, except that going ahead with --take-over repeats the user's own command,
// since leaving out a flag such as --set or --only would make other changes than those that were refused.
func (s *session) suggestAgain(suggest func(words ...string) string) func(words ...string) string {
	return func(words ...string) string {
		isAutomaticRollback := s.options.RollbackOnFailure && words[0] == "rollback"
		if slices.Contains(words, "--take-over") && !isAutomaticRollback {
			return spell(slices.Concat(os.Args[1:], []string{"--take-over"}))
		}
		return suggest(words...)
	}
}

// spell quotes the words of a command for a shell.
func spell(words []string) string {
	line := "alchemy"
	for _, word := range words {
		if !plainWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		line += " " + word
	}
	return line
}
