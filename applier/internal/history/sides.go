package history

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/normalize"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/schema"
)

// side is one plan's objects. An object may move between resources, or be shared, so it is also found by its id alone.
type side struct {
	byResource map[string][]*model.DesiredObject
	first      map[model.ObjectID]*model.DesiredObject
}

// newSides renders only the charts that are compared.
func newSides(ctx context.Context, earlier, later *schema.Plan, isCompared func(id string) bool, masker *mask.Masker) (before, after side, err error) {
	old, err := withChartsRendered(ctx, earlier, isCompared)
	if err != nil {
		return before, after, err
	}
	now, err := withChartsRendered(ctx, later, isCompared)
	if err != nil {
		return before, after, err
	}
	namespaced := scopes(slices.Concat(old, now))
	return newSide(old, earlier.Cluster, namespaced, masker), newSide(now, later.Cluster, namespaced, masker), nil
}

// rendered is a resource with its own objects, and its chart's after them.
type rendered struct {
	schema.Resource
	objects []chart.Object
}

func withChartsRendered(ctx context.Context, plan *schema.Plan, isCompared func(id string) bool) ([]rendered, error) {
	specs := make([]rendered, len(plan.Resources))
	for i, spec := range plan.Resources {
		specs[i] = rendered{spec, list.Map(spec.Objects, func(o schema.Object) chart.Object { return chart.Object{Object: o} })}
		if spec.Chart == nil || !isCompared(spec.ID) {
			continue
		}
		release, err := chart.RenderOffline(ctx, *spec.Chart, chart.Environment{Namespace: spec.Namespace, IsUpgrade: true, Funcs: chart.Repeatable()})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", spec.ID, err)
		}
		specs[i].objects = append(specs[i].objects, release.Objects...)
	}
	return specs, nil
}

// scopes says which kinds are namespaced, from the resources of both plans, so that an object has one id in both.
// Where a kind's scope is unknown and makes a difference, it is taken to be namespaced, which hides no delete.
func scopes(specs []rendered) map[kubeschema.GroupKind]bool {
	namespaced, certain, namespaces := map[kubeschema.GroupKind]bool{}, map[kubeschema.GroupKind]bool{}, map[string]string{}
	for _, spec := range specs {
		namespaces[spec.ID] = cmp.Or(namespaces[spec.ID], spec.Namespace)
		for _, o := range spec.objects {
			key := object.KeyOf(o.Body)
			if d := object.Defined(o.Body); d != nil {
				certain[d.GroupKind()] = d.Namespaced
			}
			if isNamespaced, known := object.BuiltinScope(key.GroupKind()); known {
				certain[key.GroupKind()] = isNamespaced
			} else if key.Namespace != "" || namespaces[spec.ID] != spec.Namespace {
				namespaced[key.GroupKind()] = true
			}
		}
	}
	maps.Copy(namespaced, certain)
	return namespaced
}

// newSide has the objects as they would be sent. One on the stack's own cluster has no cluster in its id.
func newSide(specs []rendered, home schema.Connection, namespaced map[kubeschema.GroupKind]bool, masker *mask.Masker) side {
	s := side{map[string][]*model.DesiredObject{}, map[model.ObjectID]*model.DesiredObject{}}
	for _, spec := range specs {
		cluster, connection := "", spec.Cluster
		if connection.Registry, connection.ID = home.Registry, home.ID; connection != home {
			connection.Registry, connection.ID = "", ""
			cluster = fmt.Sprintf("%q", connection)
		}
		for _, o := range spec.objects {
			body := kuberuntime.DeepCopyJSON(o.Body)
			if isNamespaced, known := namespaced[object.KeyOf(body).GroupKind()]; known {
				object.Place(body, isNamespaced, spec.Namespace)
			}
			_, _ = normalize.Object(body) // a body that cannot be normalized is compared as it is
			if object.KeyOf(body).Is(object.Secret) {
				masker.AddSecret(body)
			}
			desired := &model.DesiredObject{
				ID: model.ObjectID{Cluster: cluster, Key: object.KeyOf(body)}, Resource: spec.ID,
				Version: (&kube.Object{Object: body}).GroupVersionKind().Version, Body: model.NewBody(body, nil), Hook: o.Hook,
			}
			s.byResource[spec.ID], s.first[desired.ID] = append(s.byResource[spec.ID], desired), cmp.Or(s.first[desired.ID], desired)
		}
	}
	return s
}

// within finds an object of the side that deleting a Namespace or a CRD would take with it.
func (s side) within(holder *model.DesiredObject) *model.DesiredObject {
	defined := object.Defined(holder.Body.Content())
	if defined == nil && !holder.ID.Is(object.Namespace) {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(s.byResource)) {
		for _, o := range s.byResource[id] {
			isInside := defined == nil && o.ID.Namespace == holder.ID.Name || defined != nil && o.ID.GroupKind() == defined.GroupKind()
			if isInside && o.ID.Cluster == holder.ID.Cluster {
				return o
			}
		}
	}
	return nil
}
