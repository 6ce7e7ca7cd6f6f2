package resolve

import (
	"context"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// place settles which of the resources' objects are namespaced, and where they are served.
func (x *expansion) place(ctx context.Context, drafts []*draft) error {
	for _, d := range drafts {
		for _, o := range list.Filter(d.Objects, func(o *model.DesiredObject) bool { return o.Defines != nil }) {
			x.defined[o.ID.DefinedKind(o.Defines)] = o.Defines
		}
	}
	return parallel.Each(drafts, func(d *draft) error {
		apis, err := d.cluster.Client.APIsSince(ctx, x.since)
		if err != nil {
			return d.Wrap(err)
		}
		for _, o := range d.Objects {
			if err := placeObject(o, d.Spec.Namespace, apis, x.defined[o.ID.KindID()]); err != nil {
				d.Objects, d.Pending, d.unserved, d.whyUnserved = nil, true, o, err
				return nil
			}
		}
		parallel.All(d.Objects, func(o *model.DesiredObject) {
			if o.Index != model.FromChart { // nothing edits a placed body, so it need not be held twice
				o.Body = o.Body.WithContent(fields.Share(o.Body.Content(), d.Spec.Objects[o.Index].Body))
			}
			o.Digest = x.Recorded.Digest(o.Body.Content())
		})
		d.setIdleHooksAside(x.Request.NoHooks)
		return nil
	})
}

// placeObject gives the object its namespace and its address. definition is the stack's own CRD for it, if any.
func placeObject(o *model.DesiredObject, namespace string, apis *kube.APIs, definition *object.Definition) error {
	kind := o.Kind()
	resource, served := apis.Resource(kind)
	namespaced := resource.Namespaced
	switch other, found := apis.Served(kind); {
	case served:
	case definition != nil && slices.Contains(definition.Versions, o.Version):
		namespaced = definition.Namespaced
		resource = other // the object may exist at a version that is served already
	case found:
		return fmt.Errorf("the cluster does not serve %s as %s, but as %s", kind.Kind, kind.GroupVersion(), other.GroupVersion())
	default:
		return fmt.Errorf("the cluster does not serve %s (%s); if another resource installs it, name that one in dependsOn", kind.Kind, kind.GroupVersion())
	}
	object.Place(o.Body.Content(), namespaced, namespace)
	o.ID.Key = object.KeyOf(o.Body.Content())
	o.Ref = resource.In(o.ID.Namespace).Named(o.ID.Name)
	return nil
}

// explainUnserved decides what a resource's unknown kind means. Only where nothing can come to serve it is it the user's mistake.
func (x *expansion) explainUnserved(ctx context.Context, d *draft) error {
	apis, err := d.cluster.Client.APIs(ctx)
	switch o := d.unserved; {
	case err != nil:
		return err
	case d.FollowsChange:
		d.Tentative = true
		d.Note("%s is not served yet", o.ID.Kind)
	case apis.Down(o.ID.Group):
		d.Tentative, d.Refused = false, o.Wrap(fmt.Errorf("the API %s is down", o.ID.Group))
	case !x.Request.AsApplied:
		return o.Wrap(d.whyUnserved)
	}
	return nil
}
