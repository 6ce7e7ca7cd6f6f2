package cascade

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// graph is the objects that matter, and their owners to any depth. Owner references have no reverse index, so it is built upwards.
type graph struct {
	cluster *clusters.Cluster
	apis    *kube.APIs
	// objects are those that exist. An owner that could not be read is in neither objects nor gone.
	objects    map[types.UID]*kube.Object
	gone       map[types.UID]bool
	dependents map[types.UID][]*kube.Object
	unseen     []Unseen

	pvcs []*kube.Object
	// owned has the stack's objects that had an owner, and rereads counts the graphs of this scope since the plan.
	owned   map[model.ObjectID]bool
	rereads int
}

func newGraph(ctx context.Context, c *clusters.Cluster) (*graph, error) {
	apis, err := c.Client.APIs(ctx)
	return &graph{
		cluster: c, apis: apis, objects: map[types.UID]*kube.Object{}, gone: map[types.UID]bool{},
		dependents: map[types.UID][]*kube.Object{}, owned: map[model.ObjectID]bool{},
	}, err
}

// graphOf starts from the PVCs and the run's objects in a namespace. An owner with no namespace can reach the whole cluster.
func (r *Reader) graphOf(ctx context.Context, run *Run, c *clusters.Cluster, namespace string, since time.Time) (*graph, error) {
	return r.graphs.since(scope{c, namespace}, since, func(previous *graph) (*graph, error) {
		g, err := newGraph(ctx, c)
		if err != nil {
			return nil, err
		}
		if previous != nil {
			g.rereads = previous.rereads + 1
		}
		var start []*kube.Object
		var reads []*kube.Read
		for _, own := range slices.Concat(run.Own, run.Theirs) {
			resource, served := g.apis.Served(own.ID.GroupKind().WithVersion(own.Version))
			switch {
			case !served || own.ID.Cluster != c.Label || (namespace != "" && own.ID.Namespace != namespace):
			case since.IsZero() && own.Live != nil:
				start = append(start, withKind(own.Live, resource))
			// A long chain of deletes would otherwise read the whole stack at each link.
			case own.Guarded || (own.Stays && (g.rereads < 2 || previous.owned[own.ID])):
				reads = append(reads, &kube.Read{Ref: resource.In(own.ID.Namespace).Named(own.ID.Name), Expected: true})
			}
		}
		volumes, err := g.listVolumes(ctx, namespace)
		if err != nil {
			return nil, err
		}
		read, _, err := g.read(ctx, reads)
		if err != nil {
			return nil, err
		}
		for _, o := range read {
			g.owned[idOn(c, o)] = len(o.GetOwnerReferences()) > 0
		}
		// The PVCs go first, since only their unreadable owners are reported.
		if g.unseen, err = g.add(ctx, volumes, g.unseen); err != nil {
			return nil, err
		}
		_, err = g.add(ctx, slices.Concat(start, read), nil)
		return g, err
	})
}

// withKind names the kind of an object of which only the metadata may have been read.
func withKind(o *kube.Object, resource kube.Resource) *kube.Object {
	named := &kube.Object{Object: maps.Clone(o.Object)}
	named.SetGroupVersionKind(resource.GroupVersionKind)
	return named
}

// listVolumes lists the PVCs, and for the whole cluster the bound PersistentVolumes too.
func (g *graph) listVolumes(ctx context.Context, namespace string) ([]*kube.Object, error) {
	client := g.cluster.Client.NoRetryOnForbidden()
	pvcs, err := client.List(ctx, kube.PVCs.In(namespace), "", kube.Metadata)
	if apierrors.IsForbidden(err) {
		g.unseen, err = append(g.unseen, Unseen{Collection: kube.PVCs.In(namespace), Verb: "list"}), nil
	}
	if g.pvcs = list.Filter(pvcs, model.Exists); err != nil || namespace != "" {
		return g.pvcs, err
	}
	volumes, err := client.List(ctx, kube.Volumes.In(""), "", kube.Whole)
	if apierrors.IsForbidden(err) {
		err = nil
	}
	return slices.Concat(g.pvcs, list.Filter(volumes, IsBound)), err
}

// read returns the objects that exist, and the reads that were forbidden.
func (g *graph) read(ctx context.Context, reads []*kube.Read) (found []*kube.Object, forbidden []*kube.Read, err error) {
	g.cluster.Client.NoRetryOnForbidden().ReadAll(ctx, reads)
	for _, read := range reads {
		switch {
		case apierrors.IsForbidden(read.Err):
			forbidden = append(forbidden, read)
		case read.Err != nil:
			return nil, nil, fmt.Errorf("reading %s %s, to see what a delete takes with it: %w", read.Ref.Kind, read.Ref.Name, read.Err)
		case model.Exists(read.Object):
			found = append(found, withKind(read.Object, read.Ref.Resource))
		}
	}
	return found, forbidden, nil
}

// add adds the objects and their owners, one generation at a time. It appends to unseen the owners that may not be read.
func (g *graph) add(ctx context.Context, objects []*kube.Object, unseen []Unseen) ([]Unseen, error) {
	for len(objects) > 0 {
		owners := g.link(objects)
		found, forbidden, err := g.read(ctx, slices.Collect(maps.Values(owners)))
		if err != nil {
			return nil, err
		}
		for _, read := range forbidden {
			if kind := (Unseen{read.Ref.Collection, "get", true}); !slices.Contains(unseen, kind) {
				unseen = append(unseen, kind)
			}
		}
		for uid, read := range owners {
			g.gone[uid] = read.Err == nil && (!model.Exists(read.Object) || read.Object.GetUID() != uid)
		}
		objects = found
	}
	return unseen, nil
}

// link adds the objects that are new, and returns the reads for their owners that are not known yet.
func (g *graph) link(objects []*kube.Object) map[types.UID]*kube.Read {
	var added []*kube.Object
	for _, o := range objects {
		if model.Exists(o) && g.objects[o.GetUID()] == nil {
			g.objects[o.GetUID()], added = o, append(added, o)
		}
	}
	owners := map[types.UID]*kube.Read{}
	for _, o := range added {
		for _, ref := range o.GetOwnerReferences() {
			resource, served := g.apis.Served(kubeschema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
			// The garbage collector cannot resolve a namespaced owner of an object that has no namespace, and leaves that object.
			if resource.Namespaced && o.GetNamespace() == "" {
				continue
			}
			g.dependents[ref.UID] = append(g.dependents[ref.UID], o)
			if _, asked := g.gone[ref.UID]; served && !asked && g.objects[ref.UID] == nil {
				owners[ref.UID] = &kube.Read{Ref: resource.In(o.GetNamespace()).Named(ref.Name), Expected: true}
			}
		}
	}
	return owners
}

func (g *graph) refOf(o *kube.Object) kube.Ref {
	resource, _ := g.apis.Served(o.GroupVersionKind())
	return resource.In(o.GetNamespace()).Named(o.GetName())
}

// IsBound reports whether the object is a PersistentVolume that a PVC is bound to.
func IsBound(o *kube.Object) bool {
	return object.KeyOf(o.Object).Is(object.Volume) && object.Field[string](o.Object, "status", "phase") == "Bound"
}
