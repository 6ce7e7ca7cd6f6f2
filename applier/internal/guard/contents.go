package guard

import (
	"context"
	"fmt"
	"slices"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier/internal/cascade"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/revision"
)

// inUse has the kinds that show that someone else uses a Namespace, even one that the stack created.
var inUse = append(slices.Clone(object.Workloads), object.PVC, object.Pod, kubeschema.GroupKind{Kind: "ReplicationController"})

// weighContents looks at what a Namespace or a CRD holds.
func (a *assessment) weighContents(ctx context.Context) error {
	a.weighStayingContents()
	// Whatever is in a CRD, or in a Namespace that was there before the stack, may be all that someone has.
	allCount := a.ID.Is(object.CRD) || a.guard.Recorded.Provenance(a.ID) != state.Created
	for _, u := range a.effects.Unseen {
		if kind := u.GroupKind(); allCount || kind == object.Secret || slices.Contains(inUse, kind) {
			a.addUnseen(u)
		} else {
			a.guard.Out.Warn(a.resource, "cannot list all that is in %s, so it may take more with it than is shown", a.ID.Key)
		}
	}
	if a.others.Forbidden && a.ID.Is(object.Namespace) {
		a.losses = append(a.losses, "might delete other stacks' objects, recorded in Secrets, which you may not list")
	}
	contents := list.Filter(a.effects.Contents, func(o *kube.Object) bool { return !a.isBookkeeping(o) })
	origins := newLineage(a.guard.Recorded, a.question, a.effects.Contents)
	a.volumes = a.knownVolumes
	var foreign, volumes []*kube.Object
	for _, o := range list.Filter(contents, func(o *kube.Object) bool { return allCount || a.IDOf(o).Is(inUse...) }) {
		own, err := origins.madeByStack(ctx, o)
		own = own || slices.Contains(a.volumes, string(o.GetUID()))
		switch {
		case err != nil:
			return err
		case !own && len(o.GetOwnerReferences()) == 0:
			foreign = append([]*kube.Object{o}, foreign...) // what owns the rest is named first
		case !own:
			foreign = append(foreign, o)
		case cascade.HoldsData(o) && !a.guard.Request.DeleteOwnData:
			volumes = append(volumes, o)
		case cascade.HoldsData(o):
			a.volumes = list.Union(a.volumes, []string{string(o.GetUID())})
		}
	}
	a.addLoss("would delete what is not this stack's:", append(names(foreign), a.ofOtherStacks(contents)...))
	a.addLoss("would lose the data of", names(volumes))
	a.cascade = append(list.Filter(contents, a.isWorthListing), a.cascade...)
	return nil
}

// weighStayingContents leaves the Namespace or the CRD in the cluster, if something in it is meant to stay.
func (a *assessment) weighStayingContents() {
	var staying []model.ObjectID
	for _, o := range list.Filter(a.effects.Contents, a.stays) {
		staying = append(staying, a.IDOf(o))
		a.noteProtection(a.IDOf(o))
	}
	for _, own := range list.Filter(a.planned.run.Own, func(own cascade.Own) bool { return a.Holds(own.ID) }) {
		a.noteProtection(own.ID)
		// It may be still to come, or of a kind that could not be listed.
		if (a.guard.Wanted.Has(own.ID) || (own.Stays && len(a.effects.Unseen) > 0)) && !slices.Contains(staying, own.ID) {
			staying = append(staying, own.ID)
		}
	}
	switch {
	case len(staying) == 0 || a.protected != nil:
	case a.mayBeLeft() && !a.guard.Request.AllowDataLoss:
		a.needs = staying[0].String()
	default:
		a.overridden = staying
		a.addLoss("would delete what the stack still wants or retains:", list.Map(staying, model.ObjectID.String))
	}
	// A PersistentVolume is not in the Namespace, but goes with its PVC.
	for _, b := range a.effects.Bindings {
		if slices.Contains(a.overridden, a.IDOf(b.Deleted)) && a.bound[b.Deleted.GetUID()] != "" {
			a.overridden, a.cascade = append(a.overridden, a.IDOf(b.Staying)), append(a.cascade, b.Staying)
		}
	}
}

// ofOtherStacks names the objects that other stacks record, and their states.
func (a *assessment) ofOtherStacks(contents []*kube.Object) (theirs []string) {
	for _, o := range contents {
		if name := state.NameOf(o); name != "" && a.IDOf(o).Is(object.Secret) {
			theirs = append(theirs, "the state "+name)
		}
		for _, other := range a.others.Protecting(a.IDOf(o)) {
			theirs = append(theirs, fmt.Sprintf("%s of %s", a.IDOf(o).Key, other))
		}
	}
	return theirs
}

// isBookkeeping reports whether Kubernetes creates the object itself, or it is this stack's state, history or lock.
func (a *assessment) isBookkeeping(o *kube.Object) bool {
	id, recorded := a.IDOf(o), a.guard.Recorded
	name := state.Name(recorded.Stack, recorded.Stage)
	switch {
	case id.Is(object.ServiceAccount):
		return id.Name == "default"
	case id.Is(object.ConfigMap):
		return id.Name == "kube-root-ca.crt"
	case id.Is(object.Secret):
		return (a.ID == recorded.StateNamespace && state.IsPartOf(o, name)) || revision.IsPartOf(o, recorded.Stack, recorded.Stage)
	}
	return id.Is(kube.Leases.GroupKind()) && id.Name == name
}

// isWorthListing picks the contents that the plan does not show as deleted already, and that a user would miss.
func (a *assessment) isWorthListing(o *kube.Object) bool {
	id := a.IDOf(o)
	if a.guard.Recorded.Entry(id) != nil {
		return !a.planned.run.Deletes(o)
	}
	return len(o.GetOwnerReferences()) == 0 || a.ID.Is(object.CRD) || id.Is(object.PVC)
}
