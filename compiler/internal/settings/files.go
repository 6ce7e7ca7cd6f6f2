package settings

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// Files is where a stack's text comes from.
type Files struct {
	dir string
	// Own are the stack's own file, or the files of its package and of those that it imports.
	Own []string
	// Patterns are globs for the files that it includes.
	Patterns []string
	included map[string]bool
}

// IsIncluded reports whether the stack includes the file of that name.
func (f Files) IsIncluded(name string) bool { return f.included[name] }

// FromStack rewrites a path that an included file has, so that it starts at the stack's folder like any other.
func (f Files) FromStack(n *tree.Node) *tree.Node {
	if !f.included[n.At.File] || !n.Is(tree.String) || n.Parts != nil || filepath.IsAbs(n.Text) {
		return n
	}
	moved := *n
	moved.Text = filepath.Join(filepath.Dir(n.At.File), filepath.FromSlash(n.Text))
	if inside, err := filepath.Rel(f.dir, moved.Text); err == nil {
		// Without its dot, a chart's folder would be taken for a name in a repository.
		moved.Text = "./" + filepath.ToSlash(inside)
	}
	return &moved
}

// Paths lists what a resource's fields that are marked @input hold.
func (s *Settings) Paths(spec *tree.Node) []string {
	definition := shape.Load().Kinds[spec.Get("kind").String()]
	if definition == nil {
		return nil
	}
	var names []string
	note := func(n *tree.Node) *tree.Node {
		names = append(names, s.Files.FromStack(n).Text)
		return n
	}
	shape.Checker{Report: new(tree.Report), Path: note}.Check(definition, spec, s.Values.OnTrial().Resolve(spec, new(tree.Report)))
	return names
}

// Included lists the files that the stack includes.
func (f Files) Included() []string { return slices.Sorted(maps.Keys(f.included)) }
