package assemble

import (
	"context"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// validate has the stack's own CUE validate what its settings and resources have become.
func (c *compilation) validate(ctx context.Context, ordered []*resource) []tree.Diagnostic {
	if c.Validator == nil {
		return nil
	}
	resources := slices.Clone(c.kinds.Uses)
	for _, r := range ordered {
		if r.final != nil {
			resources = append(resources, tree.Field{Key: r.id, Value: r.final})
		}
	}
	fields := []tree.Field{{Key: tree.NewString(c.Root.At, "resources"), Value: tree.NewMap(c.Root.At, resources)}}
	for _, name := range []string{"name", "namespace", "cluster", "state"} {
		if f := c.Root.Field(name); f.Value != nil && !f.Value.Broken {
			fields = append(fields, f)
		}
	}
	return c.Validator(ctx, tree.NewMap(c.Root.At, fields))
}

// withDefaults adds the defaults that the checked value has. The rest stays as it was written: a number in env is still a number.
func withDefaults(written, checked *tree.Node) *tree.Node {
	if !written.Is(tree.Map) || !checked.Is(tree.Map) || checked.Default {
		return written
	}
	fields := slices.Clone(checked.Fields)
	for i, f := range fields {
		if !f.Value.Default {
			fields[i].Value = withDefaults(written.Get(f.Key.Text), f.Value)
		}
	}
	return tree.NewMap(written.At, fields)
}
