// Package userkind expands the resources of users' own kinds, which are CUE definitions, into resources of Alchemy's.
package userkind

import (
	"context"
	"encoding/json"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/schema"
)

// Catalog is the kinds of a stack's packages.
type Catalog struct {
	Kinds map[string]Kind
	// Files are those of the packages and of all that they import.
	Files       []string
	Diagnostics []tree.Diagnostic
}

// Kind is one definition.
type Kind struct {
	Name    string
	At      schema.Position
	Package usercue.Address
	// Schema is the JSON Schema of its input, if that was asked for.
	Schema json.RawMessage
}

// Read lists the kinds in the packages that a stack's kinds field names.
func Read(ctx context.Context, dir string, entries *tree.Node, withSchemas bool) Catalog {
	c := Catalog{Kinds: map[string]Kind{}}
	for _, entry := range entries.Elements() {
		if !entry.Is(tree.String) {
			continue
		}
		address, diags := usercue.Find(dir, entry)
		c.Diagnostics = append(c.Diagnostics, diags...)
		if len(diags) > 0 {
			continue
		}
		a := ask(ctx, question{Package: address, WithSchemas: withSchemas})
		c.Files, c.Diagnostics = append(c.Files, a.Files...), append(c.Diagnostics, a.Diagnostics...)
		if len(a.Kinds)+len(a.Diagnostics) == 0 {
			c.Diagnostics = append(c.Diagnostics, tree.Diagnostic{At: entry.At, Message: entry.Text + " has no kind", Fix: "a kind is a definition with input and resources, such as #Service: {input: {…}, resources: {…}}"})
		}
		for _, kind := range a.Kinds {
			kind.Package = address
			c.add(kind)
		}
	}
	return c
}

func (c *Catalog) add(kind Kind) {
	fail := func(message string) {
		c.Diagnostics = append(c.Diagnostics, tree.Diagnostic{At: kind.At, Message: message, Fix: "rename the definition"})
	}
	switch other, isTaken := c.Kinds[kind.Name]; {
	case shape.Load().Kinds[kind.Name] != nil:
		fail(kind.Name + " is one of Alchemy's own kinds")
	case isTaken && other.At != kind.At:
		fail("the kind " + kind.Name + " is also defined at " + other.At.String())
	default:
		c.Kinds[kind.Name] = kind
	}
}
