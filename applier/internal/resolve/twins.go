package resolve

import (
	"context"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// twins is a second build of a resource's objects. What differs from the first depends on what was varied, or on chance.
type twins map[object.Key][]*model.DesiredObject

// unplaced leaves out the namespace, which a second build has not been given.
func unplaced(key object.Key) object.Key {
	key.Namespace = ""
	return key
}

func twinsOf(objects []*model.DesiredObject) twins {
	return list.GroupBy(objects, func(o *model.DesiredObject) object.Key { return unplaced(o.ID.Key) })
}

// withOtherPlaceholders builds the twins that show which fields depend on a value that is unknown.
func (b builder) withOtherPlaceholders(ctx context.Context) (twins, error) {
	other, err := b.build(ctx, late.OtherPlaceholders)
	if err != nil || !b.takesBooleans() {
		return twinsOf(other.objects), err
	}
	// With its booleans turned over, a chart may not make the same objects.
	rest, err := b.build(ctx, late.OtherTexts)
	return twinsOf(append(other.objects, rest.objects...)), err
}

func (b builder) takesBooleans() bool {
	c := b.resource.Spec.Chart
	return c != nil && slices.ContainsFunc(c.LateValues, func(lateValue schema.LateValue) bool { return lateValue.Type == schema.LateBool })
}

// differing returns the paths of the object's fields that its twin lacks or has otherwise, and whether it has a twin.
func (t twins) differing(o *model.DesiredObject) (paths map[string]bool, found bool) {
	for _, twin := range t[unplaced(o.ID.Key)] {
		samePlace := twin.ID.Namespace == "" || o.ID.Namespace == "" || twin.ID.Namespace == o.ID.Namespace
		if !samePlace || (twin.Hook == nil) != (o.Hook == nil) {
			continue
		}
		paths = map[string]bool{}
		second := fields.Leaves(twin.Body.Content())
		for path, first := range fields.Leaves(o.Body.Content()) {
			if path != "metadata.namespace" && first != second[path] {
				paths[path] = true
			}
		}
		return paths, true
	}
	return nil, false
}
