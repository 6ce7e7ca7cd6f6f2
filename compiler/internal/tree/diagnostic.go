package tree

import (
	"errors"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

// Diagnostic is a mistake at a place in a user's file.
type Diagnostic struct {
	At           schema.Position
	Path         Path
	Message, Fix string
	// Near, if set, is the offending text within the value that starts at At.
	Near string
}

// Diagnostics is errors as an error. The compiler's exported functions turn it into their own Errors.
type Diagnostics []Diagnostic

func (f Diagnostics) Error() string {
	lines := make([]string, len(f))
	for i, one := range f {
		lines[i] = one.At.String() + ": " + one.Message
	}
	return strings.Join(lines, "\n")
}

// DiagnosticKey is equal for an error that an anchor, a loop or another stage shows again.
type DiagnosticKey struct {
	at      schema.Position
	message string
}

// Key is the error's place and message.
func (f Diagnostic) Key() DiagnosticKey { return DiagnosticKey{f.At, f.Message} }

// Distinct gives each error once.
func Distinct(diags []Diagnostic) []Diagnostic {
	seen := map[DiagnosticKey]bool{}
	return slices.DeleteFunc(slices.Clone(diags), func(f Diagnostic) bool {
		repeated := seen[f.Key()]
		seen[f.Key()] = true
		return repeated
	})
}

// DiagnosticsOf puts each of the joined errors at its own position, or else at the fallback.
func DiagnosticsOf(err error, fallback schema.Position, path Path) []Diagnostic {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var diags []Diagnostic
		for _, one := range joined.Unwrap() {
			diags = append(diags, DiagnosticsOf(one, fallback, path)...)
		}
		return diags
	}
	if placed, ok := errors.AsType[*manifest.Error](err); ok && placed.Position.File != "" {
		fallback, err = placed.Position, placed.Err
	}
	return []Diagnostic{{At: fallback, Path: path, Message: err.Error()}}
}

// Cycle is the message for names that each lead to the next, and the last to the first.
func Cycle(names []string) string {
	return "a cycle: " + strings.Join(names, " -> ") + " -> " + names[0]
}
