package main

import (
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/source/suggest"
)

// ourWord has Alchemy's names for the commands and flags that users of Helm and kubectl type by habit.
var ourWord = map[string]string{
	"install": "apply", "upgrade": "apply", "uninstall": "destroy", "template": "build", "lint": "vet",
	"atomic": "rollback-on-failure", "kube-context": "context",
}

// didYouMean offers the name that another tool calls so, or that was cut short or misspelt, if there is one.
func didYouMean(given string, names []string, dashes string) string {
	meant := suggest.Nearest(given, names)
	if slices.Contains(names, ourWord[given]) {
		meant = ourWord[given]
	} else if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, given) }); i >= 0 && len(given) > 2 {
		meant = names[i]
	}
	if meant == "" {
		return ""
	}
	return "; did you mean " + dashes + meant + "?"
}
