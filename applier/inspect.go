package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/internal/state"
)

// inspect finds the departing objects, and settles which of them are to be let go.
func (r *run) inspect(ctx context.Context, leaving []*departure) error {
	byCluster := map[string][]*departure{}
	var groups [][]*departure
	for _, d := range leaving {
		if d.spared = r.sparedByRecord(d); d.spared == "" {
			byCluster[d.cluster] = append(byCluster[d.cluster], d)
		}
	}
	for _, group := range byCluster {
		groups = append(groups, group)
	}
	if len(groups) == 0 {
		return nil
	}
	var others others
	err := each([]func() error{
		func() error { return each(groups, func(group []*departure) error { return r.locate(ctx, group) }) },
		func() (err error) { others, err = r.others(ctx, time.Time{}); return err },
	}, func(read func() error) error { return read() })
	for _, group := range groups {
		for _, d := range group {
			if d.site != nil && d.obstacle == nil {
				d.spared = r.spared(d, others)
				err = errors.Join(err, others.complete(d))
			}
			if err != nil {
				return err
			}
		}
	}
	return err
}

// readWhole has the kinds whose bodies a guard or a warning looks into.
var readWhole = append(slices.Clone(object.Interceptors), object.Service, object.StatefulSet, object.Job, object.CRD)

// locate reaches one cluster and reads its departing objects.
func (r *run) locate(ctx context.Context, leaving []*departure) error {
	record := r.sites.record(leaving[0].cluster)
	member, err := r.fleet.Reach(ctx, record)
	if errors.Is(err, cluster.ErrGone) || errors.Is(err, cluster.ErrUnreachable) {
		for _, d := range leaving {
			if d.obstacle = err; errors.Is(err, cluster.ErrGone) {
				d.obstacle, d.gone, d.spared = nil, true, fmt.Sprintf("cluster %s is gone", record.Name)
			}
		}
		return nil
	}
	if err != nil {
		return err
	}
	r.announce(member)
	at := r.sites.of(member)
	apis, err := at.Client.APIs(ctx)
	if err != nil {
		return err
	}
	var batch reads
	var found []*departure
	for _, d := range leaving {
		d.site = at
		if d.ref, d.obstacle = r.address(ctx, at, apis, &d.claim); d.ref.Plural != "" {
			found = append(found, d)
			batch.add(at, &kube.Read{Ref: d.ref, Detail: kube.Detail(d.Is(readWhole...)), Expected: true})
		}
	}
	for n, read := range batch.run(ctx) {
		d := found[n]
		if d.live, d.obstacle = read.Object, read.Err; d.live != nil {
			d.ports = nodePorts(d.Key, d.live.Object)
		}
	}
	return context.Cause(ctx)
}

// address finds where a recorded object is served now. It is zero if the kind is gone,
// which takes complete discovery that lacks it, and no CRD that defines it.
func (r *run) address(ctx context.Context, at *site, apis *kube.APIs, claim *state.Claim) (kube.Ref, error) {
	if resource, served := apis.Served(claim.GroupKind().WithVersion(claim.Version)); served {
		return resource.In(claim.Namespace).Named(claim.Name), nil
	}
	if apis.Down(claim.Group) {
		return kube.Ref{}, fmt.Errorf("the API %s is down, so the object may still exist", claim.Group)
	}
	crds, err := r.lists.of(ctx, at, kube.CRDs.In(""), "")
	if apierrors.IsForbidden(err) {
		r.warn("", "%s is no longer served, and is taken for gone; you may not list CRDs to make sure", claim.Kind)
		return kube.Ref{}, nil
	}
	for _, crd := range crds {
		if object.Defined(crd.Object).GroupKind() == claim.GroupKind() && !terminating(crd) {
			return kube.Ref{}, fmt.Errorf("its CRD %s serves no version now, so the object may still exist", crd.GetName())
		}
	}
	return kube.Ref{}, err
}
