package applier

import (
	"context"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
)

// lineage traces objects back to those that the stack records.
type lineage struct {
	*run
	site     *site
	known    map[types.UID]*kube.Object
	verdicts map[types.UID]bool
}

func (r *run) lineage(at *site, objects []*kube.Object) *lineage {
	l := &lineage{run: r, site: at, known: map[types.UID]*kube.Object{}, verdicts: map[types.UID]bool{}}
	for _, o := range objects {
		l.known[o.GetUID()] = o
	}
	return l
}

// madeByStack is the opposite of foreign.
func (l *lineage) madeByStack(ctx context.Context, o *kube.Object) (bool, error) {
	if verdict, found := l.verdicts[o.GetUID()]; found {
		return verdict, nil
	}
	l.verdicts[o.GetUID()] = false // owners may form a cycle
	key := object.KeyOf(o.Object)
	claim := l.claimed[place{l.site.label, key}]
	own := claim != nil && isOurs(claim, o)
	makers, err := l.makers(ctx, o)
	// An object whose owners are all gone is garbage, which the cluster collects anyway.
	own = own || (len(makers) == 0 && len(o.GetOwnerReferences()) > 0)
	for _, maker := range makers {
		if !own && err == nil {
			own, err = l.madeByStack(ctx, maker)
		}
	}
	l.verdicts[o.GetUID()] = own
	return own, err
}

// makers are an object's living owners, and for a claim the StatefulSet that it is named after.
// An owner that cannot be read stands in as an object that nobody records.
func (l *lineage) makers(ctx context.Context, o *kube.Object) ([]*kube.Object, error) {
	apis, err := l.site.Client.APIs(ctx)
	if err != nil {
		return nil, err
	}
	var makers []*kube.Object
	for _, ref := range o.GetOwnerReferences() {
		owner, kind := l.known[ref.UID], kubeschema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
		if resource, served := apis.Served(kind); owner == nil {
			if served {
				owner, err = l.site.Client.Probing().Get(ctx, resource.In(o.GetNamespace()).Named(ref.Name), kube.Metadata)
			}
			if !served || err != nil {
				owner = &kube.Object{Object: map[string]any{}}
			} else if owner == nil {
				continue
			}
			owner.SetGroupVersionKind(kind)
			l.known[ref.UID] = owner
		}
		makers = append(makers, owner)
	}
	if object.KeyOf(o.Object).Is(object.VolumeClaim) {
		sets, _ := l.lists.of(ctx, l.site, kube.StatefulSets.In(o.GetNamespace()), "") // unseen, they leave the claim foreign
		makers = append(makers, filter(sets, func(set *kube.Object) bool { _, made := ordinalOf(o, set); return made })...)
	}
	return makers, context.Cause(ctx)
}
