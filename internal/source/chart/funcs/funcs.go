// Package funcs replaces some of a chart's template functions, so that a render can be repeated and its generated values are known.
//
// Helm 3 accepts no custom functions, but its lookup returns whatever the caller's client does. So Rewrite turns each call
// into a call of the Go function that a lookup of APIVersion returns, and Set.Func answers that lookup.
package funcs

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// APIVersion marks a lookup that asks for a function. The answer is a map with the function under Field.
const (
	APIVersion = "alchemy"
	Field      = "f"
)

// Options say what the functions return. The zero value behaves as Helm does.
type Options struct {
	// Repeatable makes each generated value depend only on its place in the chart. Such a render must never be applied.
	Repeatable bool
	// VaryPasswords and VaryRenewed choose a second set of repeatable values, which differs from the first in every character.
	VaryPasswords, VaryRenewed bool
	// Keep has the text to return for a password, by its ID.
	Keep map[string]string
	// Now is the time that templates see. Zero means the clock's.
	Now time.Time
}

// Generated is the result of one call that gives a different result each time.
type Generated struct {
	// ID is the same in every render of the chart that reaches this call.
	ID, Text string
	// Site is the same for all calls from one place in the templates. InHelper means that other templates may include that place.
	Site     string
	InHelper bool
	// Item stands for the items of the loops that it was generated in, and Names has the words that name the innermost, such as a user.
	Item  string
	Names []string
	// Renewed is set for a certificate, its key, a salted hash or a ciphertext. Anything else is taken for a password.
	Renewed bool
}

// Usage is what a render depended on, besides its values and its lookups.
type Usage struct {
	Generated []Generated
	Clock     bool
	// Revision and IsUpgrade mean that a template may have read that field of .Release. IsInstall counts as IsUpgrade.
	Revision, IsUpgrade bool
	// AllAPIs means that a template uses .Capabilities.APIVersions other than through Has.
	AllAPIs bool
}

// noteRelease records a read of a field of .Release.
func (u *Usage) noteRelease(field string) {
	u.Revision, u.IsUpgrade = u.Revision || field == "Revision", u.IsUpgrade || field != "Revision"
}

// Set is the functions of one render.
type Set struct {
	options Options
	usage   Usage
	// calls counts the calls so far, by site and item.
	calls map[string]int
	// items has the names of each running loop's item.
	items [][]string
	// helpers has the sites that are within a define.
	helpers map[string]bool
}

// New returns the functions for one render.
func New(o Options) *Set {
	if o.Now.IsZero() {
		o.Now = time.Now()
	}
	return &Set{options: o, calls: map[string]int{}, helpers: map[string]bool{}}
}

// Usage is what the templates have used so far.
func (s *Set) Usage() Usage { return s.usage }

// Func returns the function for a call that Rewrite has written.
func (s *Set) Func(call string) any {
	switch name, field, _ := strings.Cut(call, " "); name {
	case "reads":
		return func() bool { s.usage.noteRelease(field); return true }
	case "range":
		return s.startLoop
	case "end":
		return s.endLoop
	case "tpl":
		return s.rewriteValue
	case "keep":
		return s.keep
	case "now":
		return s.now
	case "ago":
		return func(then time.Time) string { return s.now().Sub(then).Round(time.Second).String() }
	case "keys":
		return sortedKeys
	case "values":
		return valuesByKey
	default:
		if added, found := helm4[name]; found {
			return added
		}
		return s.generator(name, call)
	}
}

func (s *Set) now() time.Time {
	s.usage.Clock = true
	return s.options.Now
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func valuesByKey(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
