package main

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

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
	if f.cluster.sandbox {
		words = append(words, "--sandbox")
	}
	line := "alchemy"
	for _, word := range words {
		if !plainWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		line += " " + word
	}
	return line
}
