package compiler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/layout"
	"github.com/alchemy/alchemy/internal/k8s/object"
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

// placeholderLabel has a value that no label may have. An API server checks the labels of every kind, whatever the client asks.
const placeholderLabel, placeholderLabelValue = "alchemy/placeholder", "only alchemy apply can fill this in"

// ObjectsForKubectl is Objects for output that someone may apply. Each object that still has a placeholder
// for a late value gets a warning, and a label that makes an API server refuse it.
func ObjectsForKubectl(ctx context.Context, plan *schema.Plan, o Options) ([]schema.Object, error) {
	l, err := layout.New(ctx, plan, o.rendering())
	if err = cmp.Or(exported(err), failure(ctx, l.Diagnostics)); err != nil {
		return nil, err
	}
	selected, err := o.selectFrom(plan, &l)
	if err != nil {
		return nil, err
	}
	unresolved, err := l.WithPlaceholders(ctx)
	if err != nil {
		return nil, err
	}
	objects := make([]schema.Object, len(selected))
	for i, m := range selected {
		if objects[i] = m.Object; unresolved[m] {
			objects[i].Body = withPlaceholderLabel(m.Body)
			if o.Warn != nil {
				o.Warn(fmt.Sprintf("%s: %s has a placeholder for a value that is known only at apply time, so its label %s makes an API server refuse it",
					m.Resource.ID, m.Key, placeholderLabel))
			}
		}
	}
	return objects, nil
}

func withPlaceholderLabel(body map[string]any) map[string]any {
	labels := map[string]any{}
	maps.Copy(labels, object.Field[map[string]any](body, "metadata", "labels"))
	labels[placeholderLabel] = placeholderLabelValue
	metadata := maps.Clone(object.Field[map[string]any](body, "metadata"))
	metadata["labels"] = labels
	body = maps.Clone(body)
	body["metadata"] = metadata
	return body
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
