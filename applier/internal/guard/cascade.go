package guard

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/revision"
)

var (
	// precious has the kinds that keep a Namespace from being deleted when they are not the stack's.
	precious = append(slices.Clone(object.Workloads), object.PVC, object.Pod, kubeschema.GroupKind{Kind: "ReplicationController"})
	// derived has the kinds that are only ever a reflection of others.
	derived = []string{"Event", "Endpoints", "EndpointSlice", "ControllerRevision"}
)

// cascade looks at what goes with a Namespace or a CRD.
type cascade struct {
	guard Guard
	Deletion
}

func (c cascade) idOf(o *kube.Object) model.ObjectID {
	return model.ObjectID{Cluster: c.ID.Cluster, Key: object.KeyOf(o.Object)}
}

func (c cascade) ofNamespace(ctx context.Context) (findings, error) {
	contents, found, err := c.contents(ctx)
	if err != nil {
		return found, err
	}
	others, err := c.guard.Neighbours.Since(ctx, c.Announced)
	if err != nil {
		return found, err
	}
	if others.Forbidden {
		found.cannotList("other stacks' objects, recorded in Secrets")
	}
	if c.Entry != nil {
		found.volumes = c.Entry.Volumes
	}
	origins := newLineage(c, contents)
	var foreign, volumes []*kube.Object
	for _, o := range list.Filter(contents, func(o *kube.Object) bool { return c.idOf(o).Is(precious...) }) {
		own, err := origins.madeByStack(ctx, o)
		own = own || slices.Contains(found.volumes, string(o.GetUID()))
		switch isVolume := c.idOf(o).Is(object.PVC); {
		case err != nil:
			return found, err
		case !own && len(o.GetOwnerReferences()) == 0:
			foreign = append([]*kube.Object{o}, foreign...) // what owns the rest is named first
		case !own:
			foreign = append(foreign, o)
		case isVolume && !c.guard.Request.DeleteOwnData:
			volumes = append(volumes, o)
		case isVolume:
			found.volumes = list.Union(found.volumes, []string{string(o.GetUID())})
		}
	}
	found.cascade = c.unrecorded(contents)
	found.addLoss("would delete what is not this stack's:", append(names(foreign), c.ofOtherStacks(contents, others)...))
	found.addLoss("would lose the data of", names(volumes))
	c.addStayingObjects(&found, contents, func(id model.ObjectID) bool { return id.Namespace == c.ID.Name })
	return found, nil
}

// ofOtherStacks names the objects that other stacks record, and their states.
func (c cascade) ofOtherStacks(contents []*kube.Object, others *model.Others) (theirs []string) {
	for _, o := range contents {
		if name := state.NameOf(o); name != "" && c.idOf(o).Is(object.Secret) && !c.isOwnState(o) {
			theirs = append(theirs, "the state "+name)
		}
		for _, other := range others.Protecting(c.idOf(o)) {
			theirs = append(theirs, fmt.Sprintf("%s of %s", c.idOf(o).Key, other))
		}
	}
	return theirs
}

func (c cascade) stateName() string {
	return state.Name(c.guard.Recorded.Stack, c.guard.Recorded.Stage)
}

func (c cascade) isOwnState(secret *kube.Object) bool {
	return c.ID == c.guard.Recorded.StateNamespace && state.IsPartOf(secret, c.stateName())
}

// contents lists what is in the Namespace and not already on its way out.
func (c cascade) contents(ctx context.Context) (contents []*kube.Object, found findings, err error) {
	apis, err := c.Cluster.Client.APIs(ctx)
	if err != nil {
		return nil, found, err
	}
	type listing struct {
		kube.Resource
		objects []*kube.Object
		err     error
	}
	kinds := list.Filter(apis.Namespaced(), func(r kube.Resource) bool { return !slices.Contains(derived, r.Kind) })
	for _, l := range parallel.Map(kinds, func(r kube.Resource) listing {
		objects, err := c.Cluster.Client.NoRetryOnForbidden().List(ctx, r.In(c.ID.Name), "", kube.Metadata)
		return listing{r, objects, err}
	}) {
		matters := slices.Contains(precious, l.GroupKind()) || l.GroupKind() == object.Secret
		switch {
		case l.err == nil || apierrors.IsNotFound(l.err): // this run may have deleted the kind's CRD
			contents = append(contents, list.Filter(l.objects, model.Exists)...)
		case !matters:
			c.guard.Out.Warn(c.Resource, "cannot list all that is in %s, so it may take more with it than is shown", c.ID.Key)
		case apierrors.IsForbidden(l.err):
			found.cannotList(l.Plural)
		default:
			return nil, found, l.err
		}
	}
	return contents, found, nil
}

// unrecorded picks what a cascade takes that the plan does not show already, and that a user would miss.
func (c cascade) unrecorded(objects []*kube.Object) []*kube.Object {
	return list.Filter(objects, func(o *kube.Object) bool {
		id := c.idOf(o)
		inEveryNamespace := (id.Is(object.ServiceAccount) && id.Name == "default") || (id.Is(object.ConfigMap) && id.Name == "kube-root-ca.crt")
		ownStateOrLease := c.isOwnState(o) || revision.IsPartOf(o, c.guard.Recorded.Stack, c.guard.Recorded.Stage) || (id.Kind == kube.Leases.Kind && id.Name == c.stateName())
		owned := len(o.GetOwnerReferences()) > 0 && c.ID.Is(object.Namespace) && !id.Is(object.PVC)
		return !inEveryNamespace && !ownStateOrLease && !owned && c.guard.Recorded.Entry(id) == nil
	})
}

func (c cascade) ofCRD(ctx context.Context) (found findings, err error) {
	kind := object.Defined(c.Live.Object).GroupKind()
	instances, err := c.instances(ctx, kind, &found)
	if err != nil {
		return found, err
	}
	c.addStayingObjects(&found, instances, func(id model.ObjectID) bool { return id.GroupKind() == kind })
	others, err := c.guard.Neighbours.Since(ctx, c.Announced)
	if err != nil {
		return found, err
	}
	origins := newLineage(c, instances)
	var foreign []*kube.Object
	for _, o := range list.Filter(instances, model.Exists) {
		own, err := origins.madeByStack(ctx, o)
		if err != nil {
			return found, err
		}
		if !own || len(others.Protecting(c.idOf(o))) > 0 {
			foreign = append(foreign, o)
		}
	}
	found.cascade = c.unrecorded(instances)
	found.addLoss("would delete what is not this stack's:", names(foreign))
	return found, nil
}

func (c cascade) instances(ctx context.Context, kind kubeschema.GroupKind, found *findings) ([]*kube.Object, error) {
	apis, err := c.Cluster.Client.APIsSince(ctx, c.Announced)
	if err != nil {
		return nil, err
	}
	resource, served := apis.Served(kind.WithVersion(""))
	if !served {
		found.losses = append(found.losses, "might delete instances, which cannot be listed while it serves no version")
		return nil, nil
	}
	instances, err := c.Cluster.Client.NoRetryOnForbidden().List(ctx, resource.In(""), "", kube.Metadata)
	if apierrors.IsForbidden(err) {
		found.cannotList(resource.Plural)
		return nil, nil
	}
	return instances, err
}

// addStayingObjects finds the objects within a Namespace or a CRD that the stack still wants, or that are to be kept.
func (c cascade) addStayingObjects(found *findings, contents []*kube.Object, within func(model.ObjectID) bool) {
	inside := func(id model.ObjectID) bool { return id.Cluster == c.ID.Cluster && within(id) }
	staying := list.Map(c.guard.Wanted.Matching(inside), model.ObjectID.String)
	for _, m := range c.Removals {
		if inside(m.ID) && (m.Kept.Cause == model.Retained || m.Kept.Cause == model.NeverAdopted) {
			staying = append(staying, m.ID.String())
		}
	}
	// A controller copies its owner's annotations, as to a ReplicaSet, and that asks for nothing.
	annotated := list.Filter(contents, func(o *kube.Object) bool {
		return model.Exists(o) && model.HasKeepPolicy(o) && len(o.GetOwnerReferences()) == 0
	})
	found.addLoss("would delete what the stack still wants or retains:", list.Union(staying, names(annotated)))
}
