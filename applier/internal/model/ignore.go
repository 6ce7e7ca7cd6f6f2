package model

import (
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/state"
)

// Ignore is what an object leaves to other controllers.
type Ignore struct {
	Fields   []fields.Pattern
	Managers []string
	// Declared is its body before it took any live value.
	Declared map[string]any
	// Atomic is the entry's record of its atomic maps and lists, and Digest is what that uses.
	Atomic state.Atomic
	Digest func(any) string
	// Kept are the paths at which the live object differs from Declared, and stays so.
	Kept []string
}

// Keeps reports whether the live value at the path stays. The rules may be nil.
func (i *Ignore) Keeps(path string) bool {
	named, _ := fields.ParsePattern(path)
	covers := func(rule fields.Pattern) bool {
		return len(rule) <= len(named) && slices.EqualFunc(rule, named[:len(rule)], func(a, b fields.Step) bool { return a.Matches(b.Name) })
	}
	return i != nil && (slices.Contains(i.Kept, path) || slices.ContainsFunc(i.Fields, covers))
}

// HasManager reports whether what that field manager has set stays. The rules may be nil.
func (i *Ignore) HasManager(name string) bool { return i != nil && slices.Contains(i.Managers, name) }
