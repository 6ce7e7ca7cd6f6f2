package resolve

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/lookups"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state"
)

// Again resolves one resource when its time has come, now that what it waited for is known. current reads the state as it is by then.
func (r *Resolver) Again(ctx context.Context, planned *model.ResourceChange, current func() *state.State) (*model.DesiredResource, model.Live, error) {
	resource := planned.Resource
	resource.Recompare, resource.Outdated = resource.Recompare || resource.Outdated, false
	resource.FollowsChange, resource.Pending, resource.Tentative, resource.Refused = false, false, false, nil
	resource.Release, resource.IdleHooks, resource.Left = nil, nil, nil
	resource.Fingerprint = r.fingerprint(&resource)
	if resource.Scope == model.Whole && !resource.Changed() && !r.Request.Forces(resource.ID) && (!resource.WasUnready() || resource.Recompare) {
		resource.Scope = r.unchangedScope(&resource)
		if err := r.loadOutputs(ctx, &resource); err != nil || !resource.Writes() {
			return &model.DesiredResource{Resource: resource}, nil, resource.Wrap(err)
		}
	}
	d, live, err := r.desireWhenServed(ctx, &resource)
	if err != nil {
		return nil, nil, err
	}
	if d.Release != nil && lookups.Any(d.Release.Render) {
		// Only the resources that it follows are sure to have been applied before its render.
		resources, now := maps.Clone(r.Recorded.Resources), current().Resources
		for _, id := range list.Filter(d.After, func(id string) bool { return now[id] != nil }) {
			resources[id] = now[id]
		}
		r.recordAnswers(d, resources)
	}
	d.Objects = distinct(d.Objects)
	for _, o := range list.Filter(planned.Left, func(o model.LeftObject) bool { return o.UnusedCopy }) {
		leaveCopy(d, o.ID, o.Note)
	}
	return d, live, r.namespaces.MergeReplanned(d, live, r.Recorded, r.readOthers(ctx))
}

// desireWhenServed gives an operator that an earlier resource started the retry time to install the resource's kinds.
func (r *Resolver) desireWhenServed(ctx context.Context, resource *model.Resource) (*model.DesiredResource, model.Live, error) {
	var s *survey
	mayBeNew := resource.Spec.Chart != nil
	err := kube.Poll(ctx, r.Clusters.Of(resource.ID).Client.RetryTimeout(), func() (bool, error) {
		since := time.Time{}
		if mayBeNew {
			since = time.Now()
		}
		s = r.newSurvey([]*model.Resource{resource}, since)
		err := s.desire(ctx, s.resources)
		unserved := s.of(resource).unserved
		if unserved != nil && mayBeNew {
			r.Out.Progress(resource.ID, "waiting for %s to be served", unserved.object.ID.Kind)
		}
		mayBeNew = true
		return unserved == nil, err
	})
	switch d := s.of(resource); {
	case errors.Is(err, kube.ErrTimeout):
		return nil, nil, d.unserved.object.Wrap(d.unserved)
	case err != nil || d.renderErr != nil || d.Refused != nil:
		return nil, nil, cmp.Or(err, d.Wrap(d.renderErr), d.Refused)
	case d.Pending:
		return nil, nil, d.Wrap(errors.New("a late value of its chart is still unknown"))
	default:
		return d.DesiredResource, s.live, nil
	}
}
