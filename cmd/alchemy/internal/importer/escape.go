package importer

import (
	"maps"
	"regexp"
	"slices"
)

// escaper writes text for the stack file, where some forms of ${…} are references. It has the words that start one.
type escaper []string

var reservedIDs = []string{"params", "secret", "stack", "resources"}

func escaperFor(ids map[releaseKey]string) escaper {
	return slices.AppendSeq(slices.Clone(reservedIDs), maps.Values(ids))
}

var (
	dollarBrace   = regexp.MustCompile(`\$\{ *([A-Za-z][\w-]*)[^${}\n]*\}?`)
	likeReference = regexp.MustCompile(`^\$\{[\w-]+\.[\w-]+\}$`)
)

func (e escaper) text(text string) string { return e.escape(text, true) }
func (e escaper) key(key string) string   { return e.escape(key, false) }

func (e escaper) escape(text string, isValue bool) string {
	return dollarBrace.ReplaceAllStringFunc(text, func(written string) string {
		if slices.Contains(e, dollarBrace.FindStringSubmatch(written)[1]) || isValue && likeReference.MatchString(written) {
			return "$" + written
		}
		return written
	})
}
