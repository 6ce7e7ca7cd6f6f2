package resolve

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/lookups"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/namespaces"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state"
)

// survey collects the resources that have been through the stages so far, and what is live.
type survey struct {
	resolver *Resolver
	// resources are in the plan's order, as they were before their render. Once the run executes, each sees only itself.
	resources []*model.Resource
	byID      map[string]*resolved
	live      model.Live
	// since is how recent the clusters' discovery must be.
	since time.Time
}

// resolved is a resource with its objects, or with the reason why it is pending.
type resolved struct {
	*model.DesiredResource
	// renderErr is kept until it is clear that nothing in this run can make the chart render.
	renderErr error
	// unserved is the error of an object whose kind the cluster does not serve.
	unserved *unservedError
}

func (r *Resolver) newSurvey(resources []*model.Resource, since time.Time) *survey {
	return &survey{resolver: r, resources: resources, byID: map[string]*resolved{}, live: model.Live{}, since: since}
}

// of is the resource as it was resolved last. One that was not rendered has no objects.
func (s *survey) of(r *model.Resource) *resolved {
	if d := s.byID[r.ID]; d != nil {
		return d
	}
	return &resolved{DesiredResource: &model.DesiredResource{Resource: *r}}
}

func (s *survey) all() []*resolved { return list.Map(s.resources, s.of) }

// desire takes resources through render, observe and preserve. They share their reads.
func (s *survey) desire(ctx context.Context, resources []*model.Resource) error {
	if len(resources) == 0 {
		return nil
	}
	reader := s.reader()
	ahead := reader.readCRDsAhead(ctx, resources)
	defer ahead()
	batch, err := s.render(ctx, resources)
	if err != nil {
		return err
	}
	if err := s.place(ctx, batch); err != nil {
		return err
	}
	reads, err := reader.read(ctx, batch, ahead)
	if err != nil {
		return err
	}
	if err := parallel.Each(batch, func(d *resolved) error { return s.resolver.preserve(d.DesiredResource, s.live) }); err != nil {
		return err
	}
	return reader.markUntouched(ctx, batch, reads)
}

// render renders the resources all at once, and then again each chart that tests for an API which an earlier resource installs.
func (s *survey) render(ctx context.Context, resources []*model.Resource) ([]*resolved, error) {
	renderers := map[string]*renderer{}
	for _, r := range resources {
		renderers[r.ID] = s.resolver.newRenderer(*r, s.since)
	}
	batch := parallel.Map(resources, func(r *model.Resource) *resolved { return renderers[r.ID].render(ctx, nil) })
	hasChart := false
	for _, d := range batch {
		if s.byID[d.ID], hasChart = d, hasChart || d.Spec.Chart != nil; d.renderErr != nil && d.Spec.Chart == nil {
			return nil, d.Wrap(d.renderErr)
		}
	}
	newAPIs := map[string][]string{}
	for _, d := range list.Filter(s.all(), func(d *resolved) bool { return hasChart && s.byID[d.ID] != nil }) {
		if apis := newAPIs[d.Cluster.Label]; renderers[d.ID] != nil && d.dependsOn(apis) {
			d = renderers[d.ID].render(ctx, apis)
			s.byID[d.ID] = d
		}
		served, err := s.resolver.Clusters.Of(d.ID).Client.APIs(ctx)
		if err != nil {
			return nil, d.Wrap(err)
		}
		for _, o := range d.Objects {
			if o.Defines != nil && !served.ServesAll(o.Defines) {
				newAPIs[d.Cluster.Label] = append(newAPIs[d.Cluster.Label], o.Defines.APIs()...)
			}
		}
	}
	return list.Map(resources, s.of), context.Cause(ctx)
}

// dependsOn reports whether a chart may render differently with more APIs.
func (d *resolved) dependsOn(apis []string) bool {
	return len(apis) > 0 && d.Spec.Chart != nil && (d.renderErr != nil || d.questions() != nil && lookups.Tests(d.questions(), apis))
}

// questions is what the resource's chart asked the cluster in this run, or else when it was last applied. It may be nil.
func (d *resolved) questions() *state.Render {
	if d.Release != nil {
		return d.Release.Render
	}
	return d.Record.LastRender()
}

// explainPending decides what it means that a resource could not be rendered or placed.
// It is the user's mistake only where nothing in the run can change that.
func (s *survey) explainPending(ctx context.Context, d *resolved) error {
	if d.renderErr != nil && s.resolver.Request.UpdatesOnly {
		d.Refused = d.Wrap(d.renderErr)
		return nil
	}
	if d.renderErr != nil && (d.Release == nil || !d.Release.MayChange) {
		return d.Wrap(d.renderErr)
	}
	if d.unserved == nil {
		return nil
	}
	apis, err := s.resolver.Clusters.Of(d.ID).Client.APIs(ctx)
	switch o := d.unserved.object; {
	case err != nil:
		return err
	case d.FollowsChange || len(d.ReadsFrom) > 0:
		d.Tentative = true
		d.Note("%s is not served yet", o.ID.Kind)
	case apis.Down(o.ID.Group):
		d.Tentative, d.Refused = false, o.Wrap(fmt.Errorf("the API %s is down", o.ID.Group))
	case !s.resolver.Request.AsApplied:
		return o.Wrap(d.unserved)
	}
	return nil
}

func (s *survey) namespaceInput(ctx context.Context, resources []*model.DesiredResource) namespaces.Input {
	r := s.resolver
	return namespaces.Input{
		Request: r.Request, Recorded: r.Recorded, Resources: resources, Live: s.live, Others: r.readOthers(ctx),
		Render: func(d *model.DesiredResource) ([]*model.DesiredObject, error) {
			rendered := r.renderAsApplied(ctx, d.Resource)
			return rendered.Objects, rendered.renderErr
		},
		Recheck: func(d *model.DesiredResource, o *model.DesiredObject) error {
			if !slices.Contains(d.Objects, o) {
				o = o.PlacedIn("")
				o.Ref, o.Digest = kube.Namespaces.In("").Named(o.ID.Name), r.Recorded.ObjectDigest(o.Body.Content())
				d.Scope, d.Objects = model.Partial, append(d.Objects, o)
			}
			o.Recheck = true
			return s.reader().readLive(ctx, []liveRead{{model.LiveRead{Object: o, Detail: kube.Whole}, d}})
		},
	}
}
