// Package resolve turns a plan into what is desired: it selects resources,
// fills late values, renders charts and places each object on its cluster.
package resolve

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/secret/secrets"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/schema"
)

// Resolver resolves one run's plan.
type Resolver struct {
	Request  model.Request
	Recorded *model.Recorded
	Clusters *clusters.Set
	Values   *late.Values
	Secrets  *secrets.Source
	// ReadLive reads objects. Their UIDs and addresses are late values of the resources that follow.
	ReadLive func(context.Context, []model.LiveRead) []*kube.Read
	Out      *report.Reporter

	namespaces sharedNamespaces
}

// draft is a resource while it is being resolved.
type draft struct {
	*model.DesiredResource
	cluster *clusters.Cluster
	// newAPIs are those that earlier resources of this run bring, for its chart's render.
	newAPIs []string
	// built has all the objects as they were built, idle hooks too.
	built []*model.DesiredObject
	// lookups has what its chart has looked up, so that every render of it sees the same.
	lookups *lookups
	crds    chart.CRDCache
	// renderErr is kept until it is clear that no such API would make it pass.
	renderErr error
	// unserved is the object whose unknown kind keeps the resource pending, and whyUnserved says more.
	unserved    *model.DesiredObject
	whyUnserved error
}

func (d *draft) isSelected() bool { return d.Scope != model.Unselected }
func (d *draft) isUnserved() bool { return d.unserved != nil }

// Resolve settles what each selected resource makes, and returns that with what is there now.
func (r *Resolver) Resolve(ctx context.Context, plan *schema.Plan) (*model.Desired, model.Live, error) {
	drafts, err := r.selectResources(WithNumberedPorts(plan))
	if err != nil {
		return nil, nil, err
	}
	selected := list.Filter(drafts, (*draft).isSelected)
	if err := errors.Join(r.checkRotations(selected), r.readSecrets(ctx, selected), r.connect(ctx, selected)); err != nil {
		return nil, nil, err
	}
	if err := r.readOtherStacks(ctx, selected); err != nil {
		return nil, nil, err
	}
	x := r.newExpansion(drafts, time.Time{})
	if err := r.expandInWaves(ctx, x, selected); err != nil {
		return nil, nil, err
	}
	if err := r.namespaces.merge(ctx, x); err != nil {
		return nil, nil, err
	}
	desired := &model.Desired{Reserved: reservedBy(drafts, r.Values)}
	for _, d := range drafts {
		desired.Resources = append(desired.Resources, d.DesiredResource)
	}
	return desired, x.live, relate(desired.Resources)
}

func (r *Resolver) expandInWaves(ctx context.Context, x *expansion, selected []*draft) error {
	waves := wavesOf(selected)
	changing := map[string]bool{}
	for _, wave := range waves {
		if err := parallel.Each(wave, func(d *draft) error { return d.Wrap(r.detectChange(ctx, d)) }); err != nil {
			return err
		}
		for _, d := range wave {
			d.FollowsChange = slices.ContainsFunc(d.Spec.DependsOn, func(id string) bool { return changing[id] })
			changing[d.ID] = d.FollowsChange || d.Scope == model.Whole
		}
		if err := x.expand(ctx, list.Filter(wave, (*draft).Writes)); err != nil {
			return err
		}
	}
	if len(waves) > 1 { // a later wave may have brought the CRD
		if err := x.expand(ctx, list.Filter(selected, (*draft).isUnserved)); err != nil {
			return err
		}
	}
	return parallel.Each(list.Filter(selected, (*draft).isUnserved), func(d *draft) error { return x.explainUnserved(ctx, d) })
}

// wavesOf groups the resources so that each comes after those whose late values it uses,
// and none before one that it depends on. The resources of a wave share their reads.
func wavesOf(drafts []*draft) [][]*draft {
	wave := map[string]int{}
	for _, d := range drafts {
		for _, id := range d.Spec.DependsOn {
			wave[d.ID] = max(wave[d.ID], wave[id])
		}
		for _, part := range late.Parts(d.Spec) {
			if part.Resource != "" && part.Resource != d.ID && part.Kind != schema.PartOutput {
				wave[d.ID] = max(wave[d.ID], wave[part.Resource]+1)
			}
		}
	}
	return list.ByLevel(drafts, func(d *draft) int { return wave[d.ID] })
}

// connect reaches each distinct connection once.
func (r *Resolver) connect(ctx context.Context, drafts []*draft) error {
	routeOf := func(d *draft) clusters.Route {
		return clusters.Route{Connection: d.Spec.Cluster, Recorded: r.Request.Stored.Clusters[d.ID]}
	}
	sharing := list.GroupBy(drafts, routeOf)
	firsts := list.Filter(drafts, func(d *draft) bool { return sharing[routeOf(d)][0] == d })
	return parallel.Each(firsts, func(first *draft) error {
		group := sharing[routeOf(first)]
		c, err := r.Clusters.Connect(ctx, routeOf(first), list.Map(group, func(d *draft) string { return d.ID }))
		if err != nil {
			return first.Wrap(err)
		}
		if r.Request.Wait && c.Access.Sandbox {
			return errors.New("--wait cannot pass in the sandbox: it has no node, so no pod runs")
		}
		for _, d := range group {
			d.cluster = c
			d.Cluster = model.Target{Label: c.Label, UID: c.Record.UID, Account: r.Clusters.Record(c.Label).Account, Sandbox: c.Access.Sandbox}
			if c.Access.Sandbox {
				r.Values.UseFallbackAddresses(d.ID)
			}
		}
		return nil
	})
}
