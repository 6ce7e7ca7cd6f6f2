package effect

import (
	"context"
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart"
)

// ListsWithUnusedItems returns those of the paths that are lists whose items affect no object, although the list
// itself may, as when a chart turns `tls: [...]` into `tls: true`.
func (c *Chart) ListsWithUnusedItems(ctx context.Context, paths []Path) []Path {
	paths = keep(paths, func(n int) bool {
		items, _ := object.At(c.chart.Values, paths[n]...).([]any)
		return len(items) > 0
	})
	for i, env := range append([]chart.Environment{c.env}, c.clusterEnvironments()...) {
		if len(paths) == 0 {
			break
		}
		t, err := newTester(ctx, c.chart, env)
		if err != nil && i == 0 {
			return nil
		} else if err == nil {
			paths = t.siftIfChanged(ctx, t.withoutVisibleMarkers(ctx, paths), otherItems)
		}
	}
	return paths
}

// ListsWithUsedItems returns those of the paths that are lists whose items show in an object.
func (c *Chart) ListsWithUsedItems(ctx context.Context, paths []Path) []Path {
	if len(paths) == 0 {
		return nil
	}
	t, err := newTester(ctx, c.chart, c.env)
	if err != nil {
		return nil
	}
	outcomes := t.tryEach(ctx, slices.Collect(slices.Chunk(paths, 1)), otherItems)
	return keep(paths, func(n int) bool { return outcomes[n].isChanged && outcomes[n].err == nil })
}

// otherItems changes every scalar of every item, and the list's length.
func otherItems(path Path, value any) (any, bool) {
	items, _ := everyScalar(path, value).([]any)
	if len(items) == 0 {
		return nil, false
	}
	return append(items, items[0]), true
}

func everyScalar(path Path, value any) any {
	switch v := value.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = everyScalar(path, item)
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for key, inner := range v {
			fields[key] = everyScalar(path, inner)
		}
		return fields
	}
	changed, _ := another(path, value)
	return changed
}
