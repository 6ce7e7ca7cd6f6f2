package layout

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/schema"
)

// rendering is a resource's chart, rendered with no cluster.
type rendering struct {
	resource *schema.Resource
	env      chart.Environment
	release  *chart.Release
	err      error
}

// renderAll renders each chart, by id. It renders one again if it asked for an API that another chart's CRDs define.
func renderAll(ctx context.Context, plan *schema.Plan, o Options) map[string]*rendering {
	env := chart.Environment{KubeVersion: o.KubeVersion, APIs: o.APIs}
	if env.APIs == nil {
		env.APIs = chart.TemplateAPIs(nil)
	}
	env.APIs = slices.Concat(env.APIs, o.APIVersions)
	if o.Repeatable {
		env.Funcs = chart.Repeatable()
	}
	if o.AllHooks {
		env.AlsoHooks = chart.OtherEvents()
	}
	var all []*rendering
	byID := map[string]*rendering{}
	for i, r := range plan.Resources {
		for _, own := range r.Objects {
			env.APIs = append(env.APIs, definedAPIs(own)...)
		}
		if r.Chart != nil {
			byID[r.ID] = &rendering{resource: &plan.Resources[i]}
			all = append(all, byID[r.ID])
		}
	}
	for _, r := range all {
		r.env, r.env.Namespace = env, r.resource.Namespace
	}
	render(ctx, all, o.CRDs)
	var again []*rendering
	for _, r := range all {
		if r.learn(all) {
			again = append(again, r)
		}
	}
	render(ctx, again, o.CRDs)
	return byID
}

func render(ctx context.Context, all []*rendering, crds *chart.CRDCache) {
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, r := range all {
		group.Go(func() error {
			if r.err = ctx.Err(); r.err == nil {
				_, r.release, r.err = chart.WithPlaceholders(ctx, *r.resource.Chart, r.env, crds)
			}
			return nil
		})
	}
	_ = group.Wait()
}

func definedAPIs(o schema.Object) []string {
	if definition := object.Defined(o.Body); definition != nil {
		return definition.APIs()
	}
	return nil
}

// learn adds the APIs that the other charts define, and reports whether that could change the render.
func (r *rendering) learn(all []*rendering) bool {
	var apis []string
	for _, other := range all {
		if other != r && other.err == nil {
			for _, o := range other.release.Objects {
				apis = append(apis, definedAPIs(o.Object)...)
			}
		}
	}
	r.env.APIs = slices.Concat(r.env.APIs, apis)
	if r.err != nil {
		return len(apis) > 0 && !errors.Is(r.err, limit.ErrExceeded)
	}
	return slices.ContainsFunc(apis, func(api string) bool { return r.release.Usage.AllAPIs || slices.Contains(r.release.TestedAPIs, api) })
}

// Unstable lists the objects of a resource's chart that hold a generated value or a time.
func (l *Layout) Unstable(ctx context.Context, id string) ([]object.Key, error) {
	r := l.charts[id]
	if r == nil || r.err != nil {
		return nil, nil
	}
	return chart.Unstable(ctx, *r.resource.Chart, r.env, r.release.Usage)
}

func (r *rendering) objects(warn func(string)) ([]*Object, []tree.Diagnostic) {
	release := r.release
	if r.err != nil {
		return nil, tree.DiagnosticsOf(r.err, r.resource.Source, tree.Path{"resources", r.resource.ID})
	}
	for _, warning := range release.Warnings {
		if warn != nil {
			warn(r.resource.ID + ": " + warning)
		}
	}
	objects := make([]*Object, len(release.Objects))
	for i, one := range release.Objects {
		objects[i] = &Object{Object: one.Object, Resource: r.resource, Index: Rendered, inCRDsFolder: one.InCRDsFolder}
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
func (m *Object) IsRenderedLate(path []string) bool {
	if m.Index != Rendered || len(m.Resource.Chart.LateValues) == 0 {
		return false
	}
	// A template may have changed the case, or cut the end off.
	text, isText := object.At(m.Body, path...).(string)
	return isText && strings.Contains(text, "${") || len(path) > 0 && strings.Contains(path[len(path)-1], "${")
}
