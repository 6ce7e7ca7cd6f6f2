package applier

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/internal/chart"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
)

// render is how a step's chart was rendered.
type render struct {
	isUpgrade bool
	// takenOver has the objects of the release that Helm installed, if there is one.
	takenOver []object.Key
	newAPIs   []string
	notes     string
	// mayChange means that the render at its turn may make other objects.
	mayChange bool
	// failure is kept until it is clear that no API of this run would cure it.
	failure error
}

// renderChart renders the chart against the cluster. A chart whose values are not all known is pending.
func (r *run) renderChart(ctx context.Context, s *step, standIn string, since time.Time, newAPIs []string) ([]*item, error) {
	values, known, err := r.fill(s.Chart.Values, s.Chart.Holes, standIn)
	if err != nil {
		return nil, err
	}
	if !known && r.purpose != drifting {
		s.pending = true
		return nil, nil
	}
	env, err := r.environment(ctx, s, since)
	if err != nil {
		return nil, err
	}
	env.APIs, s.render.newAPIs = append(env.APIs, newAPIs...), newAPIs
	var missed atomic.Bool
	env.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		found, err := r.lookup(ctx, s, kubeschema.FromAPIVersionAndKind(apiVersion, kind), namespace, name)
		if found == nil {
			missed.Store(true)
		}
		return found, err
	}
	release, err := chart.Render(s.Chart, values, env)
	// What it looked for may be made by a resource that it follows.
	s.render.mayChange = missed.Load() && r.followsChange(s)
	s.tentative = s.tentative || s.render.mayChange
	if s.pending, s.render.failure = err != nil && s.render.mayChange, err; err != nil {
		return nil, nil
	}
	s.render.notes = release.Notes
	for _, warning := range release.Warnings {
		s.warn("%s", warning)
	}
	if len(release.DeleteHooks) > 0 {
		s.note("its delete hooks are never applied: %s", strings.Join(release.DeleteHooks, ", "))
	}
	items := make([]*item, len(release.Objects))
	for n, o := range release.Objects {
		items[n] = r.newItem(s, o.Object, -1)
		items[n].hook = o.Hook
	}
	return items, nil
}

func (r *run) environment(ctx context.Context, s *step, since time.Time) (chart.Environment, error) {
	env := chart.Environment{Namespace: s.Namespace}
	apis, err := s.site.Client.APIsSince(ctx, since)
	if err != nil {
		return env, err
	}
	if env.KubeVersion, err = s.site.Client.Version(ctx); err != nil {
		return env, err
	}
	if s.render == nil {
		if s.render, err = r.history(ctx, s); err != nil {
			return env, err
		}
	}
	env.APIs, env.IsUpgrade = apis.Names(), s.render.isUpgrade
	return env, nil
}

func (r *run) lookup(ctx context.Context, s *step, kind kubeschema.GroupVersionKind, namespace, name string) (map[string]any, error) {
	apis, err := s.site.Client.APIs(ctx)
	if err != nil {
		return nil, err
	}
	resource, served := apis.Resource(kind)
	if !served || (resource.Namespaced && namespace == "" && name != "") {
		return nil, nil
	}
	var found []*kube.Object
	var answer map[string]any
	if name == "" {
		found, err = s.site.Client.Probing().List(ctx, resource.In(namespace), "", kube.Whole)
		items := make([]any, len(found))
		for n, o := range found {
			items[n] = o.Object
		}
		answer = map[string]any{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind + "List", "items": items}
	} else {
		var one *kube.Object
		if one, err = s.site.Client.Probing().Get(ctx, resource.In(namespace).Named(name), kube.Whole); one != nil {
			found, answer = []*kube.Object{one}, one.Object
		}
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("lookup: %w", err)
	}
	for _, o := range found {
		if kind.GroupKind() == object.Secret {
			r.masker.AddSecret(o.Object)
		}
	}
	return answer, nil
}

// renderWithNewAPIs renders again each chart that comes after a CRD which the cluster does not serve yet.
// Charts are first rendered all at once, since that is rare.
func (r *run) renderWithNewAPIs(ctx context.Context, steps []*step, since time.Time) error {
	charts := filter(steps, func(s *step) bool { return s.render != nil })
	if len(charts) == 0 {
		return nil
	}
	newAPIs := map[string][]string{}
	for _, s := range filter(r.visible(steps), (*step).writes) {
		if added := newAPIs[s.site.label]; slices.Contains(charts, s) {
			var err error
			if len(added) > 0 {
				s.items, err = r.itemsOf(ctx, s, placeholder, since, slices.Clone(added))
			}
			if err == nil && !s.pending {
				err = s.render.failure
			}
			if err != nil {
				return s.fault(err)
			}
		}
		apis, err := s.site.Client.APIs(ctx)
		if err != nil {
			return err
		}
		for _, i := range s.items {
			if i.defines != nil && !serves(apis, i.defines) {
				newAPIs[i.cluster] = append(newAPIs[i.cluster], i.defines.APIs()...)
			}
		}
	}
	return nil
}

// serves reports whether every version of a CRD is served.
func serves(apis *kube.APIs, d *object.Definition) bool {
	return !slices.ContainsFunc(d.Versions, func(version string) bool {
		_, served := apis.Resource(d.GroupKind().WithVersion(version))
		return !served
	})
}
