package tree

import (
	"errors"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

// Fault is a mistake at a place in a user's file.
type Fault struct {
	At           schema.Position
	Path         Path
	Message, Fix string
	// Near, if set, is the text at fault within the value that starts at At.
	Near string
}

// Faults is faults as an error. The compiler's exported functions turn it into their own Errors.
type Faults []Fault

func (f Faults) Error() string {
	lines := make([]string, len(f))
	for i, one := range f {
		lines[i] = one.At.String() + ": " + one.Message
	}
	return strings.Join(lines, "\n")
}

// FaultKey is equal for a fault that an anchor, a loop or another stage shows again.
type FaultKey struct {
	at      schema.Position
	message string
}

// Key is the fault's place and message.
func (f Fault) Key() FaultKey { return FaultKey{f.At, f.Message} }

// Distinct gives each fault once.
func Distinct(faults []Fault) []Fault {
	seen := map[FaultKey]bool{}
	return slices.DeleteFunc(slices.Clone(faults), func(f Fault) bool {
		repeated := seen[f.Key()]
		seen[f.Key()] = true
		return repeated
	})
}

// FaultsOf puts each of the joined errors at its own position, or else at the fallback.
func FaultsOf(err error, fallback schema.Position, path Path) []Fault {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var faults []Fault
		for _, one := range joined.Unwrap() {
			faults = append(faults, FaultsOf(one, fallback, path)...)
		}
		return faults
	}
	if placed, ok := errors.AsType[*manifest.Error](err); ok && placed.Position.File != "" {
		fallback, err = placed.Position, placed.Err
	}
	return []Fault{{At: fallback, Path: path, Message: err.Error()}}
}

// Cycle is the message for names that each lead to the next, and the last to the first.
func Cycle(names []string) string {
	return "a cycle: " + strings.Join(names, " -> ") + " -> " + names[0]
}
