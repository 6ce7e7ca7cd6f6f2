package compiler

import (
	"cmp"
	"context"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/layout"
	"github.com/alchemy/alchemy/schema"
)

// Objects returns a plan's objects in apply order, with its charts rendered
// offline and its late values as written. A shared object is there once.
func Objects(ctx context.Context, plan *schema.Plan, o Options) ([]schema.Object, error) {
	selected, err := o.selectedObjects(ctx, plan, o.rendering())
	var objects []schema.Object
	for _, m := range selected {
		objects = append(objects, m.Object)
	}
	return objects, err
}

// Edges maps each resource to those that it follows, whether written or inferred.
func Edges(ctx context.Context, plan *schema.Plan, o Options) (map[string][]string, error) {
	l, err := layout.New(ctx, plan, o.rendering())
	if err = cmp.Or(exported(err), failure(ctx, l.Diagnostics)); err != nil {
		return nil, err
	}
	for _, edges := range l.Edges {
		slices.Sort(edges)
	}
	return l.Edges, nil
}
