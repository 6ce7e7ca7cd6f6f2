// Package resolve turns a plan into what is desired. It gathers each resource's inputs, such as its secrets and its cluster,
// and takes the resources that have changed through the stages selection, render, observe and preserve.
package resolve

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/namespaces"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/applier/internal/selection"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/secret/secrets"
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
	// Others reads the other stacks' records, so that they cover the given objects.
	Others func(context.Context, ...model.ObjectID) (*model.Others, error)
	// LastSent reads the resources from the history, as they were last sent. The plan is nil if none is stored.
	LastSent func(context.Context) (*schema.Plan, error)
	Out      *report.Reporter

	namespaces namespaces.Merger
	// secretFields has the secret paths of each object that the run has rendered, for the charts that look it up.
	secretFields sync.Map
}

func (r *Resolver) readOthers(ctx context.Context) namespaces.ReadOthers {
	return func(id model.ObjectID) (*model.Others, error) { return r.Others(ctx, id) }
}

// Resolve settles what each selected resource declares, and returns that with what is there now.
func (r *Resolver) Resolve(ctx context.Context, plan *schema.Plan) (*model.Desired, model.Live, error) {
	resources, err := selection.Select(WithNumberedPorts(plan), r.Recorded, r.Request)
	if err != nil {
		return nil, nil, err
	}
	selected := list.Filter(resources, (*model.Resource).IsSelected)
	if err := errors.Join(r.checkRotations(selected), r.readSecrets(ctx, selected), r.connect(ctx, selected)); err != nil {
		return nil, nil, err
	}
	if err := r.readOtherStacks(ctx, selected); err != nil {
		return nil, nil, err
	}
	s := r.newSurvey(resources, time.Time{})
	if err := r.desireInWaves(ctx, s, selected); err != nil {
		return nil, nil, err
	}
	if err := s.followLookups(ctx); err != nil {
		return nil, nil, err
	}
	if err := parallel.Each(s.all(), func(d *resolved) error { return s.explainPending(ctx, d) }); err != nil {
		return nil, nil, err
	}
	desired := &model.Desired{Reserved: selection.Reserved(resources, r.Values)}
	for _, d := range s.all() {
		desired.Resources = append(desired.Resources, d.DesiredResource)
		r.noteFields(d.DesiredResource)
		r.recordAnswers(d.DesiredResource, r.Recorded.Resources)
	}
	if err := r.namespaces.Merge(s.namespaceInput(ctx, desired.Resources)); err != nil {
		return nil, nil, err
	}
	return desired, s.live, relate(desired.Resources)
}

func (r *Resolver) desireInWaves(ctx context.Context, s *survey, selected []*model.Resource) error {
	waves, changing := wavesOf(selected), map[string]bool{}
	for _, wave := range waves {
		if err := parallel.Each(wave, func(d *model.Resource) error { return d.Wrap(r.detectChange(ctx, d)) }); err != nil {
			return err
		}
		for _, d := range wave {
			d.FollowsChange = slices.ContainsFunc(d.Spec.DependsOn, func(id string) bool { return changing[id] })
			changing[d.ID] = d.FollowsChange || d.Scope == model.Whole
		}
		if err := s.desire(ctx, list.Filter(wave, (*model.Resource).Writes)); err != nil {
			return err
		}
		if err := r.readFields(ctx, s, wave, selected); err != nil {
			return err
		}
	}
	if len(waves) < 2 {
		return nil
	}
	// A later wave may have brought the CRD.
	return s.desire(ctx, list.Filter(selected, func(d *model.Resource) bool { return s.of(d).unserved != nil }))
}

func (r *Resolver) checkRotations(selected []*model.Resource) error {
	for _, id := range r.Request.Rotate {
		if !slices.ContainsFunc(selected, func(d *model.Resource) bool { return d.ID == id && d.Spec.Chart != nil }) {
			return fmt.Errorf("--rotate %s: this run has no HelmChart with that id", id)
		}
	}
	return nil
}

// wavesOf groups the resources so that each comes after those whose late values it uses,
// and none before one that it depends on. The resources of a wave share their reads.
func wavesOf(resources []*model.Resource) [][]*model.Resource {
	wave := map[string]int{}
	for _, d := range resources {
		for _, id := range d.Spec.DependsOn {
			wave[d.ID] = max(wave[d.ID], wave[id])
		}
		for _, part := range late.Parts(d.Spec) {
			if part.Resource != "" && part.Resource != d.ID && part.Kind != schema.PartOutput {
				wave[d.ID] = max(wave[d.ID], wave[part.Resource]+1)
			}
		}
	}
	return list.ByLevel(resources, func(d *model.Resource) int { return wave[d.ID] })
}

// connect reaches each distinct connection once.
func (r *Resolver) connect(ctx context.Context, resources []*model.Resource) error {
	routeOf := func(d *model.Resource) clusters.Route {
		return clusters.Route{Connection: d.Spec.Cluster, Recorded: r.Request.Stored.Clusters[d.ID]}
	}
	sharing := list.GroupBy(resources, routeOf)
	firsts := list.Filter(resources, func(d *model.Resource) bool { return sharing[routeOf(d)][0] == d })
	return parallel.Each(firsts, func(first *model.Resource) error {
		group := sharing[routeOf(first)]
		c, err := r.Clusters.Connect(ctx, routeOf(first), list.Map(group, func(d *model.Resource) string { return d.ID }))
		if err != nil {
			return first.Wrap(err)
		}
		if r.Request.Wait && c.Access.Sandbox {
			return errors.New("--wait cannot pass in the sandbox: it has no node, so no pod runs")
		}
		for _, d := range group {
			d.Cluster = model.Target{Label: c.Label, UID: c.Record.UID, Account: r.Clusters.Record(c.Label).Account, Sandbox: c.Access.Sandbox}
			if c.Access.Sandbox {
				r.Values.UseFallbackAddresses(d.ID)
			}
		}
		return nil
	})
}
