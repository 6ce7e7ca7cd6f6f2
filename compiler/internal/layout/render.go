package layout

import (
	"context"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/schema"
)

// render renders a resource's chart with no cluster.
func render(ctx context.Context, r *schema.Resource, o Options) ([]*Made, []tree.Diagnostic) {
	release, err := chart.RenderOffline(ctx, *r.Chart, chart.Environment{Namespace: r.Namespace, KubeVersion: o.KubeVersion, APIs: o.APIs})
	if err != nil {
		return nil, tree.DiagnosticsOf(err, r.Source, tree.Path{"resources", r.ID})
	}
	for _, warning := range release.Warnings {
		if o.Warn != nil {
			o.Warn(r.ID + ": " + warning)
		}
	}
	objects := make([]*Made, len(release.Objects))
	for i, one := range release.Objects {
		objects[i] = &Made{Object: one.Object, Resource: r, Index: Rendered}
		if hook := one.Hook; hook != nil {
			objects[i].phase, objects[i].hookOrder = postHook, hook.Order
			if slices.ContainsFunc(hook.Events, func(event string) bool { return strings.HasPrefix(event, "pre-") }) {
				objects[i].phase = preHook
			}
		}
	}
	return objects, nil
}

// IsRenderedLate reports whether a chart put a late value, as written, at the path.
func (m *Made) IsRenderedLate(path []string) bool {
	if m.Index != Rendered || len(m.Resource.Chart.LateValues) == 0 {
		return false
	}
	// A template may have changed the case, or cut the end off.
	text, isText := object.At(m.Body, path...).(string)
	return isText && strings.Contains(text, "${") || len(path) > 0 && strings.Contains(path[len(path)-1], "${")
}
