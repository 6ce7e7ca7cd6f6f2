package resolve

import (
	"context"
	"errors"
	"time"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// Again resolves one resource when it is applied, now that what it waited for is known.
func (r *Resolver) Again(ctx context.Context, planned *model.ResourceChange) (*model.DesiredResource, model.Live, error) {
	d := &draft{DesiredResource: &model.DesiredResource{Resource: planned.Resource}, cluster: r.Clusters.Of(planned.ID)}
	d.Fingerprint = r.fingerprint(d)
	d.FollowsChange, d.Pending, d.Tentative, d.Refused = false, false, false, nil
	if d.Release != nil {
		d.Release = new(*d.Release)
	}
	if d.Scope == model.Whole && !d.Changed() && !r.Request.Forces(d.ID) && !d.WasUnready() {
		d.Scope, d.Release = r.unchangedScope(d), nil // it is no upgrade after all
		if err := r.loadOutputs(ctx, d); err != nil || !d.Writes() {
			return d.DesiredResource, nil, d.Wrap(err)
		}
	}
	live, err := r.expandWhenServed(ctx, d)
	if err != nil {
		return nil, nil, err
	}
	d.Objects = distinct(d.Objects)
	r.namespaces.mergeReplanned(d, live, r.Recorded)
	return d.DesiredResource, live, nil
}

// expandWhenServed gives an operator that an earlier resource started the retry time to install the resource's kinds.
func (r *Resolver) expandWhenServed(ctx context.Context, d *draft) (model.Live, error) {
	var x *expansion
	mayBeNew := d.Spec.Chart != nil
	err := kube.Poll(ctx, d.cluster.Client.RetryTimeout(), func() (bool, error) {
		since := time.Time{}
		if mayBeNew {
			since = time.Now()
		}
		x = r.newExpansion([]*draft{d}, since)
		err := x.expand(ctx, []*draft{d})
		if d.isUnserved() && mayBeNew {
			r.Out.Progress(d.ID, "waiting for %s to be served", d.unserved.ID.Kind)
		}
		mayBeNew = true
		return !d.isUnserved(), err
	})
	switch {
	case errors.Is(err, kube.ErrTimeout):
		return nil, d.unserved.Wrap(d.whyUnserved)
	case err == nil && d.Pending:
		return nil, d.Wrap(errors.New("a late value of its chart is still unknown"))
	}
	return x.live, errors.Join(err, d.Refused)
}
