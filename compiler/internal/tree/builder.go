package tree

import (
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

var (
	tooDeep     = userfile.ErrTooDeep.Error()
	tooExpanded = "once expanded, " + userfile.ErrTooLarge.Error()
	tooMany     = "once expanded, the file is past " + valuesLimit
)

// Builder holds what the readers of all languages share: the path to the value
// being read, the errors, and the limits.
type Builder struct {
	Diagnostics []Diagnostic
	Path        Path
	// Stopped is set once a limit is passed. Nothing more should be read.
	Stopped bool
}

// Fail reports an error in the value being read.
func (b *Builder) Fail(at schema.Position, message, fix string) *Node {
	if !b.Stopped {
		b.Diagnostics = append(b.Diagnostics, Diagnostic{At: at, Path: slices.Clone(b.Path), Message: message, Fix: fix})
	}
	return NewInvalid(at)
}

func (b *Builder) stop(at schema.Position, message string) *Node {
	if !b.Stopped {
		b.Diagnostics, b.Stopped = append(b.Diagnostics, Diagnostic{At: at, Message: message}), true
	}
	return NewInvalid(at)
}

// Child reads the value one step down, within the limits.
func (b *Builder) Child(step string, at schema.Position, read func() *Node) *Node {
	if b.Stopped || len(b.Path) >= userfile.MaxDepth {
		return b.stop(at, tooDeep)
	}
	b.Path = append(b.Path, step)
	defer func() { b.Path = b.Path[:len(b.Path)-1] }()
	return b.limit(read(), at)
}

func (b *Builder) limit(n *Node, at schema.Position) *Node {
	switch {
	case n.Size() > userfile.MaxSize:
		return b.stop(at, tooExpanded)
	case n.Count > userfile.MaxValues:
		return b.stop(at, tooMany)
	case len(b.Path)+n.Depth > userfile.MaxDepth:
		return b.stop(at, tooDeep)
	}
	return n
}

// distinct reports and drops the fields that repeat a key.
func (b *Builder) distinct(fields []Field) []Field {
	first := make(map[string]int, len(fields))
	return slices.DeleteFunc(fields, func(f Field) bool {
		line, repeated := first[f.Key.Text]
		if !repeated {
			first[f.Key.Text] = f.Key.At.Line
			return false
		}
		b.Child(f.Key.Text, f.Key.At, func() *Node {
			return b.Fail(f.Key.At, fmt.Sprintf("duplicate key, first given on line %d", line), "remove or rename one of them")
		})
		return true
	})
}

// finish gives no tree for a file past a limit.
func (b *Builder) finish(root *Node) (*Node, []Diagnostic) {
	root = b.limit(root, root.At)
	if b.Stopped {
		return nil, b.Diagnostics
	}
	return root, b.Diagnostics
}
