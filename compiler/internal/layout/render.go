package layout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/chart"
	"github.com/alchemy/alchemy/internal/limit"
	"github.com/alchemy/alchemy/schema"
)

// standIns are tried for the late values when a template will not take them as written.
var standIns = []string{
	"0123456789abcdef0123456789abcdef",
	"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
	"0123456789abcdef",
	"https://late.example.com:443",
	"registry.example.com/late@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
}

// render renders a resource's chart with no cluster.
func render(ctx context.Context, r *schema.Resource, o Options) ([]*Made, []tree.Fault) {
	release, err := renderLate(ctx, *r.Chart, chart.Environment{Namespace: r.Namespace, KubeVersion: o.KubeVersion, APIs: o.APIs})
	if err != nil {
		return nil, tree.Place(err, r.Source, tree.Path{"resources", r.ID})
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
			objects[i].phase, objects[i].hookOrder = 1, hook.Order
			if slices.ContainsFunc(hook.Events, func(event string) bool { return strings.HasPrefix(event, "pre-") }) {
				objects[i].phase = -1
			}
		}
	}
	return objects, nil
}

// renderLate renders with late values as written, and lets pass what might pass with the real ones.
func renderLate(ctx context.Context, c schema.Chart, env chart.Environment) (*chart.Release, error) {
	release, err := chart.RenderContext(ctx, &c, c.Values, env)
	if err == nil || len(c.Holes) == 0 || errors.Is(err, limit.ErrExceeded) {
		return release, err
	}
	for _, standIn := range standIns {
		if release, failed := chart.RenderContext(ctx, &c, withStandIn(c, standIn), env); failed == nil {
			release.Warnings = append(release.Warnings, fmt.Sprintf("the chart does not render with its late values as written, so %q stands in for them", standIn))
			return release, nil
		}
	}
	return nil, err
}

func withStandIn(c schema.Chart, standIn string) map[string]any {
	values := runtime.DeepCopyJSON(c.Values)
	for _, hole := range c.Holes {
		var text string
		for _, part := range hole.Parts {
			if part.Kind == schema.PartText || part.Kind == schema.PartAddress {
				text += part.Text
			} else {
				text += standIn
			}
		}
		setAt(values, tree.PointerSteps(hole.Pointer), text)
	}
	return values
}

// setAt replaces the value at the end of a hole's steps.
func setAt(value any, steps []string, text string) any {
	if len(steps) == 0 {
		return text
	}
	switch v := value.(type) {
	case map[string]any:
		v[steps[0]] = setAt(v[steps[0]], steps[1:], text)
	case []any:
		i, _ := strconv.Atoi(steps[0])
		v[i] = setAt(v[i], steps[1:], text)
	}
	return value
}

// IsRenderedLate reports whether a chart put a late value, as written, at the path.
func (m *Made) IsRenderedLate(path []string) bool {
	if m.Index != Rendered || len(m.Resource.Chart.Holes) == 0 {
		return false
	}
	var value any = m.Body
	for _, name := range path {
		value = tree.BodyStep(value, name)
	}
	// A template may have changed the case, or cut the end off.
	text, isText := value.(string)
	return isText && strings.Contains(text, "${") || len(path) > 0 && strings.Contains(path[len(path)-1], "${")
}
