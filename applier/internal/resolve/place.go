package resolve

import (
	"context"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// unservedError is of an object whose kind the cluster does not serve.
type unservedError struct {
	object *model.DesiredObject
	// served is the version that it does serve, if any.
	served string
}

func (e *unservedError) Error() string {
	kind := e.object.Kind()
	if e.served != "" {
		return fmt.Sprintf("the cluster does not serve %s as %s, but as %s", kind.Kind, kind.GroupVersion(), e.served)
	}
	return fmt.Sprintf("the cluster does not serve %s (%s); if another resource installs it, name that one in dependsOn", kind.Kind, kind.GroupVersion())
}

// place gives the resources copies of their objects that say where they are served, and in which namespace.
func (s *survey) place(ctx context.Context, batch []*resolved) error {
	r, defined := s.resolver, map[model.KindID]*object.Definition{}
	for _, d := range s.byID {
		for _, o := range list.Filter(d.Objects, func(o *model.DesiredObject) bool { return o.Defines != nil }) {
			defined[o.ID.DefinedKind(o.Defines)] = o.Defines
		}
	}
	return parallel.Each(batch, func(d *resolved) error {
		apis, err := r.Clusters.Of(d.ID).Client.APIsSince(ctx, s.since)
		if err != nil {
			return d.Wrap(err)
		}
		placed := make([]*model.DesiredObject, len(d.Objects))
		for n, o := range d.Objects {
			if placed[n], d.unserved = placeObject(o, d.Spec.Namespace, apis, defined[o.ID.KindID()], r.Request.KeepData); d.unserved != nil {
				d.Objects, d.Pending = nil, true
				return nil
			}
		}
		parallel.All(list.Filter(placed, func(o *model.DesiredObject) bool { return o.Digest == "" }), func(o *model.DesiredObject) {
			o.Digest = r.Recorded.ObjectDigest(o.Body.Content())
		})
		d.Objects = placed
		setIdleHooksAside(d.DesiredResource, r.Request.NoHooks)
		return nil
	})
}

// placeObject takes the stack's own CRD for the object's kind, if it has one. With anyVersion, a custom resource
// whose version is no longer served is placed at one that is.
func placeObject(o *model.DesiredObject, namespace string, apis *kube.APIs, definition *object.Definition, anyVersion bool) (*model.DesiredObject, *unservedError) {
	resource, served := apis.Resource(o.Kind())
	namespaced := resource.Namespaced
	switch other, found := apis.Served(o.Kind()); {
	case served:
	case found && anyVersion && o.ID.IsCustom():
		resource, namespaced = other, other.Namespaced
	case definition != nil && slices.Contains(definition.Versions, o.Version):
		namespaced = definition.Namespaced
		resource = other // the object may exist at a version that is served already
	case found:
		return nil, &unservedError{o, other.GroupVersion().String()}
	default:
		return nil, &unservedError{object: o}
	}
	placed := new(*o)
	if _, named := object.Field[map[string]any](o.Body.Content(), "metadata")["namespace"]; !namespaced && named {
		placed = o.PlacedIn("")
	} else if namespaced && o.ID.Namespace == "" {
		placed = o.PlacedIn(namespace)
	}
	placed.Ref = resource.In(placed.ID.Namespace).Named(placed.ID.Name)
	return placed, nil
}
