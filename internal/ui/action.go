package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier"
)

// look is how an action is shown.
type look struct {
	action applier.Action
	mark   string
	style  style
	past   string
}

// looks are in the order of a summary.
var looks = []look{
	{applier.Create, "+", green, "created"},
	{applier.Adopt, "<", cyan, "adopted"},
	{applier.Update, "~", yellow, "updated"},
	{applier.Recreate, "±", red, "recreated"},
	{applier.Replace, "±", red, "replaced"},
	{applier.Delete, "-", red, "deleted"},
}

func lookOf(action applier.Action) look {
	if i := slices.IndexFunc(looks, func(l look) bool { return l.action == action }); i >= 0 {
		return looks[i]
	}
	return look{action, "=", plain, "unchanged"}
}

// tally counts actions.
type tally map[applier.Action]int

// planned reads like "2 to create, 1 to delete, 4 unchanged".
func (t tally) planned() []span {
	return t.spans(func(l look) string { return "to " + string(l.action) })
}

// finished reads like "2 created, 1 deleted".
func (t tally) finished() []span {
	return t.spans(func(l look) string { return l.past })
}

func (t tally) spans(word func(look) string) []span {
	var spans []span
	add := func(n int, s style, word string) {
		if n > 0 {
			spans = append(spans, plain(", "), s(fmt.Sprintf("%d %s", n, word)))
		}
	}
	for _, l := range looks {
		add(t[l.action], l.style, word(l))
	}
	add(t[applier.None], plain, "unchanged")
	if len(spans) == 0 {
		return []span{plain("none")}
	}
	return spans[1:]
}

// brief joins the first few names, and counts the rest.
func brief(names []string) string {
	const most = 10
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// title names a deployment. The default stage goes without saying.
func title(stack, stage string) string {
	if stage == "default" {
		return stack
	}
	return stack + " (stage " + stage + ")"
}
