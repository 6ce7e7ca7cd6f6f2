package cascade

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// derived has the kinds that only reflect other objects.
var derived = []string{"Event", "Endpoints", "EndpointSlice", "ControllerRevision"}

// contents is what a Namespace or a CRD holds, apart from what is terminating.
type contents struct {
	objects []*kube.Object
	unseen  []Unseen
}

func listContents(ctx context.Context, c Change) (found contents, err error) {
	apis, err := c.Cluster.Client.APIsSince(ctx, c.Since)
	if err != nil {
		return found, err
	}
	var collections []kube.Collection
	if c.ID.Is(object.Namespace) {
		kinds := list.Filter(apis.Namespaced(), func(r kube.Resource) bool { return !slices.Contains(derived, r.Kind) })
		collections = list.Map(kinds, func(r kube.Resource) kube.Collection { return r.In(c.ID.Name) })
	} else if resource, served := apis.Served(object.Defined(c.Live.Object).GroupKind().WithVersion("")); served {
		collections = []kube.Collection{resource.In("")}
	} else {
		return contents{unseen: []Unseen{{Collection: instancesOf(c.Live, "")}}}, nil
	}
	type listing struct {
		objects []*kube.Object
		err     error
	}
	for n, l := range parallel.Map(collections, func(in kube.Collection) listing {
		objects, err := c.Cluster.Client.NoRetryOnForbidden().List(ctx, in, "", kube.Metadata)
		return listing{objects, err}
	}) {
		switch in := collections[n]; {
		case l.err == nil || apierrors.IsNotFound(l.err): // this run may have deleted the kind's CRD
			found.objects = append(found.objects, list.Filter(l.objects, model.Exists)...)
		case apierrors.IsForbidden(l.err):
			found.unseen = append(found.unseen, Unseen{Collection: in, Verb: "list"})
		case c.ID.Is(object.Namespace) && (model.ObjectID{Key: object.Key{Group: in.Group, Kind: in.Kind}}).IsCustom():
			found.unseen = append(found.unseen, Unseen{Collection: in}) // one broken operator must not block every Namespace
		default:
			return found, l.err
		}
	}
	return found, context.Cause(ctx)
}

// instancesOf is a CRD's instances in all namespaces.
func instancesOf(crd *kube.Object, version string) kube.Collection {
	defined := object.Defined(crd.Object)
	return kube.Resource{
		GroupVersionKind: defined.GroupKind().WithVersion(version), Namespaced: defined.Namespaced,
		Plural: object.Field[string](crd.Object, "spec", "names", "plural"),
	}.In("")
}
