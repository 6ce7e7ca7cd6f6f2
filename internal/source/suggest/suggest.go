// Package suggest finds the name that a user meant.
package suggest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/xrash/smetrics"
)

// Nearest is the name that the user most likely meant, or "" if none is close.
func Nearest(wrong string, names []string) string {
	best, least := "", min(len(wrong)/4+2, len(wrong), 4)
	for _, name := range names {
		a, b := strings.ToLower(wrong), strings.ToLower(name)
		if max(len(a)-len(b), len(b)-len(a)) >= least {
			continue
		}
		edits := smetrics.WagnerFischer(a, b, 1, 1, 1)
		if edits == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
			edits = 1 // two letters swapped
		}
		if edits < least {
			best, least = name, edits
		}
	}
	return best
}

// DidYouMean offers the nearest name, or is empty.
func DidYouMean(wrong string, names []string) string {
	if nearest := Nearest(wrong, names); nearest != "" {
		return "did you mean " + strconv.Quote(nearest) + "?"
	}
	return ""
}

// Hint offers the nearest name, or else lists the names, which are called what.
func Hint(wrong string, names []string, what string) string {
	return cmp.Or(DidYouMean(wrong, names), List(names, what))
}

// List gives the names, which are called what. It is empty if they are too many.
func List(names []string, what string) string {
	const mostListed = 12
	switch {
	case len(names) == 0:
		return "there are no " + what
	case len(names) > mostListed:
		return ""
	}
	return "the " + what + " are " + strings.Join(names, ", ")
}
