package applier

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/internal/state"
)

var (
	// guarded has the kinds whose deletion can take more with it than the stack can make again.
	guarded = []kubeschema.GroupKind{object.Namespace, object.CRD, object.StatefulSet, object.VolumeClaim}
	// precious has the kinds that keep a Namespace from being deleted when they are foreign.
	precious = append(slices.Clone(object.Workloads), object.VolumeClaim, object.Pod, kubeschema.GroupKind{Kind: "ReplicationController"})
	// derived has the kinds that are only ever a reflection of others.
	derived = []string{"Event", "Endpoints", "EndpointSlice", "ControllerRevision"}
)

// lookInNamespace is the rule "look before a cascade" for a Namespace.
func (r *run) lookInNamespace(ctx context.Context, d *deletion, leaving []*departure) error {
	contents, err := r.contents(ctx, d)
	if err != nil {
		return err
	}
	others, err := r.others(ctx, time.Time{})
	if err != nil {
		return err
	}
	if others.forbidden {
		d.unseen("other stacks' objects, recorded in Secrets")
	}
	lineage := r.lineage(d.site, contents)
	var foreign, volumes []*kube.Object
	var theirs []string
	for _, o := range contents {
		key := object.KeyOf(o.Object)
		if name := state.Holds(o); name != "" && key.Is(object.Secret) && !r.isOwnState(d, o) {
			theirs = append(theirs, "the state "+name)
		}
		for _, other := range filter(others.on(r.sites.record(d.cluster), key), func(c otherClaim) bool { return !c.leaving }) {
			theirs = append(theirs, fmt.Sprintf("%s of %s", key, other))
		}
		if !key.Is(precious...) {
			continue
		}
		own, err := lineage.madeByStack(ctx, o)
		switch noted := d.claim != nil && slices.Contains(d.claim.Volumes, string(o.GetUID())); {
		case err != nil:
			return err
		case !own && !noted && len(o.GetOwnerReferences()) == 0:
			foreign = append([]*kube.Object{o}, foreign...) // what owns the rest is named first
		case !own && !noted:
			foreign = append(foreign, o)
		case key.Is(object.VolumeClaim) && r.purpose != destroying:
			volumes = append(volumes, o)
		case key.Is(object.VolumeClaim):
			d.claim.Volumes = union(d.claim.Volumes, []string{string(o.GetUID())})
		}
	}
	d.takes(r.beyondTheStack(d, contents))
	d.loses("would delete what is not this stack's:", append(names(foreign), theirs...))
	d.loses("would lose the data of", names(volumes))
	r.lookUnder(d, leaving, func(at place) bool { return at.Namespace == d.Name })
	return nil
}

func (r *run) isOwnState(d *deletion, secret *kube.Object) bool {
	return r.holdsState(d.place) && state.IsPartOf(secret, r.store.Name())
}

// contents lists what is in the Namespace and not already on its way out.
func (r *run) contents(ctx context.Context, d *deletion) ([]*kube.Object, error) {
	apis, err := d.site.Client.APIs(ctx)
	if err != nil {
		return nil, err
	}
	type listing struct {
		kube.Resource
		objects []*kube.Object
		err     error
	}
	var listings []*listing
	for _, resource := range apis.Namespaced() {
		if !slices.Contains(derived, resource.Kind) {
			listings = append(listings, &listing{Resource: resource})
		}
	}
	all(listings, func(l *listing) {
		l.objects, l.err = d.site.Client.Probing().List(ctx, l.In(d.Name), "", kube.Metadata)
	})
	var contents []*kube.Object
	for _, l := range listings {
		matters := slices.Contains(precious, l.GroupKind()) || l.GroupKind() == object.Secret
		switch {
		case l.err == nil:
			contents = append(contents, filter(l.objects, func(o *kube.Object) bool { return !terminating(o) })...)
		case !matters:
			r.warn(d.resource, "cannot list all that is in %s, so it may take more with it than is shown", d.Key)
		case apierrors.IsForbidden(l.err):
			d.unseen(l.Plural)
		default:
			return nil, l.err
		}
	}
	return contents, nil
}

// beyondTheStack picks what a cascade takes that the plan does not show already, and that a user would miss.
func (r *run) beyondTheStack(d *deletion, objects []*kube.Object) []*kube.Object {
	return filter(objects, func(o *kube.Object) bool {
		key := object.KeyOf(o.Object)
		furniture := (key.Is(object.ServiceAccount) && key.Name == "default") || (key.Is(object.ConfigMap) && key.Name == "kube-root-ca.crt") ||
			r.isOwnState(d, o) || (key.Kind == kube.Leases.Kind && key.Name == r.store.Name())
		owned := len(o.GetOwnerReferences()) > 0 && d.Is(object.Namespace) && !key.Is(object.VolumeClaim)
		return !furniture && !owned && r.claimed[place{d.cluster, key}] == nil
	})
}

// lookAtInstances is the rule "look before a cascade" for a CRD.
func (r *run) lookAtInstances(ctx context.Context, d *deletion, leaving []*departure) error {
	kind := object.Defined(d.live.Object).GroupKind()
	r.lookUnder(d, leaving, func(at place) bool { return at.GroupKind() == kind })
	apis, err := d.site.Client.APIs(ctx)
	if err != nil {
		return err
	}
	resource, served := apis.Served(kind.WithVersion(""))
	if !served {
		d.losses = append(d.losses, "might delete instances, which cannot be listed while it serves no version")
		return nil
	}
	instances, err := d.site.Client.Probing().List(ctx, resource.In(""), "", kube.Metadata)
	if apierrors.IsForbidden(err) {
		d.unseen(resource.Plural)
		return nil
	}
	if err != nil {
		return err
	}
	others, err := r.others(ctx, time.Time{})
	if err != nil {
		return err
	}
	lineage := r.lineage(d.site, instances)
	var foreign []*kube.Object
	for _, o := range instances {
		own, err := lineage.madeByStack(ctx, o)
		if err != nil {
			return err
		}
		shared := slices.ContainsFunc(others.on(r.sites.record(d.cluster), object.KeyOf(o.Object)), func(c otherClaim) bool { return !c.leaving })
		if (!own || shared) && !terminating(o) {
			foreign = append(foreign, o)
		}
	}
	d.takes(r.beyondTheStack(d, instances))
	d.loses("would delete what is not this stack's:", names(foreign))
	return nil
}

// lookUnder finds the objects within a Namespace or a CRD that the stack still wants, or lets go to keep them.
func (r *run) lookUnder(d *deletion, leaving []*departure, within func(place) bool) {
	var staying []string
	for _, at := range r.wanted.matching(func(at place) bool { return at.cluster == d.cluster && within(at) }) {
		staying = append(staying, at.String())
	}
	for _, other := range leaving {
		if other.cluster == d.cluster && within(other.place) && (other.spared == reasonRetained || other.spared == reasonNeverAdopted) {
			staying = append(staying, other.String())
		}
	}
	d.loses("would delete what the stack still wants or retains:", staying)
}
