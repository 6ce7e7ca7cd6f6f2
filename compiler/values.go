package compiler

import (
	"context"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/assemble"
	"github.com/alchemy/alchemy/compiler/internal/effect"
	"github.com/alchemy/alchemy/compiler/internal/trace"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/schema"
)

// valueEffects collects, over a stack's stages, which of the values that the user wrote affect an object.
type valueEffects struct {
	env chart.Environment
	// tested is by a resource's fingerprint, since stages often leave a chart as it is.
	tested map[string]testedValues
	// unused has what to report of each value, and used those that some stage or resource has a use for.
	unused []tree.Diagnostic
	used   map[writtenValue]bool
}

type testedValues struct {
	chart  *effect.Chart
	unused []effect.Path
}

type writtenValue struct {
	at   schema.Position
	path string
}

func (o Options) valueEffects() valueEffects {
	return valueEffects{env: chart.Environment{KubeVersion: o.KubeVersion, APIs: chart.TemplateAPIs(o.APIVersions)}}
}

func (v *valueEffects) test(ctx context.Context, r *schema.Resource, paths []effect.Path) (testedValues, error) {
	env := v.env
	env.Namespace = r.Namespace
	c, err := effect.New(*r.Chart, env)
	if err != nil {
		return testedValues{}, err
	}
	unused, err := c.Unused(ctx, paths)
	return testedValues{c, unused}, err
}

// all tests every value. It finds none unused in a chart that does not render, since others report that error.
func (v *valueEffects) all(ctx context.Context, r *schema.Resource) testedValues {
	if v.tested == nil {
		v.tested = map[string]testedValues{}
	}
	if _, done := v.tested[r.Fingerprint]; !done {
		v.tested[r.Fingerprint], _ = v.test(ctx, r, effect.Leaves(r.Chart.Values))
	}
	return v.tested[r.Fingerprint]
}

func (v *valueEffects) addStage(ctx context.Context, stage assemble.Result) {
	if v.used == nil {
		v.used = map[writtenValue]bool{}
	}
	tracer := trace.New(stage)
	for _, r := range stage.Plan.Resources {
		if r.Chart == nil {
			continue
		}
		tested := v.all(ctx, &r)
		for _, path := range effect.Leaves(r.Chart.Values) {
			at := tracer.ValueKey(r.ID, path)
			if !containsPath(tested.unused, path) {
				v.used[writtenValue{at, path.String()}] = true
				continue
			}
			v.unused = append(v.unused, tree.Diagnostic{
				At: at, Path: slices.Concat(tree.Path{"resources", r.ID, "values"}, tree.Path(path)),
				Message: "affects no object", Fix: adviceFor(tested.chart, path),
			})
		}
	}
}

func (v *valueEffects) unusedEverywhere() []tree.Diagnostic {
	return slices.DeleteFunc(v.unused, func(d tree.Diagnostic) bool { return v.used[writtenValue{d.At, effect.Path(d.Path[3:]).String()}] })
}

func containsPath(paths []effect.Path, path effect.Path) bool {
	return slices.ContainsFunc(paths, func(other effect.Path) bool { return slices.Equal(other, path) })
}

func adviceFor(c *effect.Chart, path effect.Path) string {
	switch nearest := c.Nearest(path); {
	case nearest == nil:
		return "the chart has no such key"
	case slices.Equal(nearest, path):
		return "the chart has this key, so another value may switch it off"
	default:
		return fmt.Sprintf("did you mean %q?", nearest.String())
	}
}
