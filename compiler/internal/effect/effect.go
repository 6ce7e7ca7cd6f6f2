// Package effect finds the values that have no effect on a chart's objects, by rendering the chart with them changed.
//
// A value is reported only if no change to it alters any object, in any of the environments tried. Whatever is
// in doubt, such as a change that makes the render fail, counts as an effect, since a false alarm costs more than a miss.
package effect

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/schema"
)

// Path leads to a value through maps.
type Path []string

func (p Path) String() string { return strings.Join(p, ".") }

// Leaves lists the paths of all that is not a map with entries, in order. A list is one value.
func Leaves(values map[string]any) (paths []Path) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		inner, _ := values[key].(map[string]any)
		if len(inner) == 0 {
			paths = append(paths, Path{key})
		}
		for _, path := range Leaves(inner) {
			paths = append(paths, append(Path{key}, path...))
		}
	}
	return paths
}

// Chart is a chart with a user's values, ready to be tested.
type Chart struct {
	chart   schema.Chart
	env     chart.Environment
	outline chart.Outline
}

// New takes the environment of an offline render.
func New(c schema.Chart, env chart.Environment) (*Chart, error) {
	outline, err := chart.OutlineOf(c.Files)
	// A schema would refuse changed values, and a patch might no longer match.
	c.Files = slices.DeleteFunc(slices.Clone(c.Files), func(f schema.File) bool { return strings.HasSuffix("/"+f.Name, "/values.schema.json") })
	c.Patches = nil
	env.Funcs, env.AlsoHooks = chart.Repeatable(), chart.OtherEvents()
	return &Chart{c, env, outline}, err
}

// Unused returns those of the paths whose values affect no object. It fails if the chart does not render as it is.
func (c *Chart) Unused(ctx context.Context, paths []Path) ([]Path, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	t, err := newTester(ctx, c.chart, c.env)
	if err != nil {
		return nil, err
	}
	paths = t.sift(ctx, t.withoutVisibleMarkers(ctx, paths), another)
	paths = c.confirm(ctx, t, paths)
	// A value may matter only on a cluster: in an upgrade, where an API is served, or where a lookup finds something.
	for _, env := range c.clusterEnvironments() {
		if len(paths) == 0 {
			break
		}
		if t, err := newTester(ctx, c.chart, env); err == nil {
			paths = c.confirm(ctx, t, t.siftIfChanged(ctx, paths, another))
			break
		}
	}
	return paths, ctx.Err()
}

// confirm tries the changes that a condition such as `if`, `gt` or `eq` may need.
func (c *Chart) confirm(ctx context.Context, t *tester, paths []Path) []Path {
	paths = t.siftIfChanged(ctx, paths, empty)
	for n := range mostLiterals {
		paths = t.siftIfChanged(ctx, paths, c.literal(n))
	}
	if !t.try(ctx, paths, removed).isChanged {
		return paths
	}
	if paths = t.sift(ctx, paths, removed); !t.try(ctx, paths, removed).isChanged {
		return paths
	}
	return t.removableTogether(ctx, paths)
}

var (
	asksCluster = regexp.MustCompile(`\bAPIVersions\b|\.Release\.(IsUpgrade|IsInstall|Revision)\b|\blookup\b`)
	quotedAPI   = regexp.MustCompile(`"([a-z0-9.-]+/v\d\w*)(/[A-Z]\w*)?"`)
)

// clusterEnvironments stand for a cluster that has everything. The second is for a chart that cannot render with the first.
func (c *Chart) clusterEnvironments() []chart.Environment {
	if !slices.ContainsFunc(c.outline.Templates, asksCluster.MatchString) {
		return nil
	}
	env := c.env
	env.IsUpgrade, env.Revision, env.APIs = true, 2, chart.TemplateAPIs(env.APIs)
	for _, template := range c.outline.Templates {
		for _, api := range quotedAPI.FindAllStringSubmatch(template, -1) {
			env.APIs = append(env.APIs, api[1], api[1]+api[2])
		}
	}
	withLookups := env
	withLookups.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		metadata := map[string]any{"name": name, "namespace": namespace, "labels": map[string]any{}, "annotations": map[string]any{}}
		return map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": metadata, "data": map[string]any{}, "spec": map[string]any{}}, nil
	}
	return []chart.Environment{withLookups, env}
}
