package ssa

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

var errShrinks = errors.New("a volume cannot shrink")

// growth is a PVC that is smaller than its template has become.
type growth struct {
	ref   kube.Ref
	size  *resource.Quantity
	bound bool
}

func (g growth) patch() map[string]any {
	return map[string]any{"spec": map[string]any{"resources": map[string]any{"requests": map[string]any{"storage": g.size.String()}}}}
}

func (g growth) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case !g.bound:
		return fmt.Errorf("its PVC %s has no volume yet, so it cannot grow to %s", g.ref.Name, g.size)
	}
	return fmt.Errorf("its PVC %s cannot grow to %s: %w", g.ref.Name, g.size, err)
}

// sizeOf is what a PVC or a claim template asks for. The server refuses one that is no quantity.
func sizeOf(pvc map[string]any) *resource.Quantity {
	size, _ := resource.ParseQuantity(fmt.Sprint(object.Field[map[string]any](pvc, "spec", "resources", "requests")["storage"]))
	return &size
}

func templateSizes(set map[string]any) map[string]*resource.Quantity {
	sizes := map[string]*resource.Quantity{}
	for _, template := range object.Items(set, "spec", "volumeClaimTemplates") {
		sizes[object.Field[string](template, "metadata", "name")] = sizeOf(template)
	}
	return sizes
}

// findGrowth lists the PVCs that must grow for the live StatefulSet to become next, those of scaled-down pods too.
func (o Object) findGrowth(ctx context.Context, live *kube.Object, next map[string]any) ([]growth, error) {
	before, grown := templateSizes(live.Object), map[string]*resource.Quantity{}
	for name, size := range templateSizes(next) {
		switch old := before[name]; {
		case old == nil:
		case size.Cmp(*old) < 0:
			return nil, fmt.Errorf("its claim template %s would go from %s to %s, and %w", name, old, size, errShrinks)
		case size.Cmp(*old) > 0:
			grown[name] = size
		}
	}
	if len(grown) == 0 {
		return nil, nil
	}
	pvcs := kube.PVCs.In(o.Ref.Namespace)
	volumes, err := o.Client.List(ctx, pvcs, "", kube.Whole)
	var found []growth
	for _, volume := range list.Filter(volumes, model.Exists) {
		origin, _ := model.OriginOf(volume, live)
		if size := grown[origin.Template]; size != nil && size.Cmp(*sizeOf(volume.Object)) > 0 {
			found = append(found, growth{pvcs.Named(volume.GetName()), size, object.Field[string](volume.Object, "status", "phase") == "Bound"})
		}
	}
	return found, err
}

// tryGrowth has the server try each PVC, since it knows what the storage class and the quotas allow. It says what would happen.
func (o Object) tryGrowth(ctx context.Context, live *kube.Object, next map[string]any) (string, error) {
	found, err := o.findGrowth(ctx, live, next)
	if err != nil || len(found) == 0 {
		return "the PVCs that exist stay as they are", err
	}
	for _, err := range parallel.Map(found, func(g growth) error { return g.explain(o.Client.NoRetryOnForbidden().TryPatch(ctx, g.ref, g.patch())) }) {
		if err != nil {
			return "", err
		}
	}
	return "its PVCs grow: " + strings.Join(list.Map(found, func(g growth) string { return g.ref.Name + " to " + g.size.String() }), ", "), nil
}

func (o Object) growVolumes(ctx context.Context, live *kube.Object, next map[string]any) error {
	found, err := o.findGrowth(ctx, live, next)
	if err != nil {
		return err
	}
	return parallel.Each(found, func(g growth) error {
		_, err := o.Client.Patch(ctx, g.ref, g.patch())
		return g.explain(err)
	})
}
