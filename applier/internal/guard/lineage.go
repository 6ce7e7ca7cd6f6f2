package guard

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// lineage traces objects back to those that the stack records.
type lineage struct {
	recorded *model.Recorded
	about    question
	known    map[types.UID]*kube.Object
	verdicts map[types.UID]bool
	// sets are the StatefulSets, live or just deleted, by namespace.
	sets map[string][]*kube.Object
}

func newLineage(recorded *model.Recorded, about question, objects []*kube.Object) *lineage {
	l := &lineage{recorded: recorded, about: about, known: map[types.UID]*kube.Object{}, verdicts: map[types.UID]bool{}, sets: map[string][]*kube.Object{}}
	for _, o := range objects {
		l.known[o.GetUID()] = o
	}
	return l
}

func (l *lineage) madeByStack(ctx context.Context, o *kube.Object) (bool, error) {
	if verdict, found := l.verdicts[o.GetUID()]; found {
		return verdict, nil
	}
	l.verdicts[o.GetUID()] = false // owners may form a cycle
	entry := l.recorded.Entry(l.about.IDOf(o))
	own := entry != nil && model.IsOurs(entry, o)
	owners, err := l.owners(ctx, o)
	// An object whose owners are all gone is garbage, which the cluster collects anyway.
	own = own || (len(owners) == 0 && len(o.GetOwnerReferences()) > 0)
	for _, owner := range owners {
		if !own && err == nil {
			own, err = l.madeByStack(ctx, owner)
		}
	}
	l.verdicts[o.GetUID()] = own
	return own, err
}

// owners are an object's living owners, and for a PVC the StatefulSet that it is named after.
func (l *lineage) owners(ctx context.Context, o *kube.Object) ([]*kube.Object, error) {
	apis, err := l.about.Cluster.Client.APIs(ctx)
	if err != nil {
		return nil, err
	}
	var owners []*kube.Object
	for _, ref := range o.GetOwnerReferences() {
		if _, read := l.known[ref.UID]; !read {
			l.known[ref.UID] = l.readOwner(ctx, apis, o.GetNamespace(), ref)
		}
		if owner := l.known[ref.UID]; owner != nil {
			owners = append(owners, owner)
		}
	}
	if l.about.IDOf(o).Is(object.PVC) {
		owners = append(owners, list.Filter(l.setsIn(ctx, o.GetNamespace()), func(set *kube.Object) bool {
			_, declared := model.OriginOf(o, set)
			return declared
		})...)
	}
	return owners, context.Cause(ctx)
}

// readOwner returns nil if the owner is gone. One that cannot be read counts as an object that nobody records.
func (l *lineage) readOwner(ctx context.Context, apis *kube.APIs, namespace string, ref metav1.OwnerReference) *kube.Object {
	kind := kubeschema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	owner := &kube.Object{Object: map[string]any{}}
	if resource, served := apis.Served(kind); served {
		if read, err := l.find(ctx, resource.In(namespace), ref); err == nil {
			owner = read
		}
	}
	if owner != nil {
		owner.SetGroupVersionKind(kind)
	}
	return owner
}

// find searches every namespace if an object that has none names a namespaced owner.
// Kubernetes cannot resolve such a reference, so it never collects the object.
func (l *lineage) find(ctx context.Context, in kube.Collection, ref metav1.OwnerReference) (*kube.Object, error) {
	client := l.about.Cluster.Client.NoRetryOnForbidden()
	if !in.Namespaced || in.Namespace != "" {
		return client.Get(ctx, in.Named(ref.Name), kube.Metadata)
	}
	all, err := client.List(ctx, in, "", kube.Metadata)
	if n := slices.IndexFunc(all, func(o *kube.Object) bool { return o.GetUID() == ref.UID }); n >= 0 {
		return all[n], nil
	}
	return nil, err
}

func (l *lineage) setsIn(ctx context.Context, namespace string) []*kube.Object {
	if sets, found := l.sets[namespace]; found {
		return sets
	}
	sets, _ := l.about.Cluster.Client.NoRetryOnForbidden().List(ctx, kube.StatefulSets.In(namespace), "", kube.Whole) // unseen, they leave the PVC foreign
	for _, m := range l.about.planned.removals {
		if m.ID.Cluster == l.about.ID.Cluster && m.ID.Is(object.StatefulSet) && m.Deletes() {
			sets = append(sets, m.Live)
		}
	}
	l.sets[namespace] = sets
	return sets
}
