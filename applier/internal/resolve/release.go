package resolve

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/state"
)

// findRelease settles whether a chart's release exists already: in the state, under any id, or as Helm's own.
func (r *Resolver) findRelease(ctx context.Context, d *draft) (err error) {
	if d.Spec.Chart == nil || d.Release != nil {
		return nil
	}
	switch record := r.recordOfRelease(d); {
	case record == nil:
		d.Release, err = helmRelease(ctx, d)
	case d.Scope != model.Whole:
		d.Release = &model.Release{IsUpgrade: record.Release.IsUpgrade, Revision: record.Release.Revision}
	case record.Fingerprint == d.Fingerprint && d.Fingerprint != "":
		// It is forced or renamed. A new revision would be a change that nobody made.
		d.Release = &model.Release{IsUpgrade: true, Revision: record.Release.Revision}
	default:
		d.Release = &model.Release{IsUpgrade: true, Revision: max(1, record.Release.Revision) + 1}
	}
	return err
}

func (r *Resolver) recordOfRelease(d *draft) *state.Resource {
	isRelease := func(record *state.Resource) bool {
		return record != nil && record.Release != nil && record.Identity == d.Spec.Identity && record.Cluster == d.Cluster.Label
	}
	if own := r.Recorded.Resources[d.ID]; isRelease(own) {
		return own
	}
	for _, id := range r.Recorded.IDs() {
		if record := r.Recorded.Resources[id]; isRelease(record) {
			return record
		}
	}
	return nil
}

func helmRelease(ctx context.Context, d *draft) (*model.Release, error) {
	records, err := d.cluster.Client.NoRetryOnForbidden().List(ctx, kube.Secrets.In(d.Spec.Namespace), d.HelmSelector(), kube.Whole)
	if apierrors.IsForbidden(err) {
		d.Warn("cannot tell whether Helm has this release: you may not list Secrets in %s", d.Spec.Namespace)
		return &model.Release{}, nil
	}
	if err != nil {
		return nil, err
	}
	found, err := chart.ReadHelmRelease(list.Map(records, func(record *kube.Object) map[string]any { return record.Object }))
	if found.Busy {
		d.Warn("Helm has not finished revision %d of this release; make sure that it is no longer running", found.Revision)
	}
	return &model.Release{IsUpgrade: found.Installed, Revision: found.Revision + 1, HelmObjects: found.Objects}, err
}

// setIdleHooksAside separates the hooks of the other event. What an install hook made must outlive every upgrade.
func (d *draft) setIdleHooksAside(all bool) {
	var active []*model.DesiredObject
	d.IdleHooks = nil
	for _, o := range d.Objects {
		// Rollback hooks run only where hooks are awaited.
		runs := d.Release.Runs(o, model.BeforeMain) || d.Release.Runs(o, model.AfterMain)
		if o.Hook != nil && (all || !runs || (d.Release.Event == model.OnRollback && !d.HooksAwaited)) {
			d.IdleHooks = append(d.IdleHooks, o.ID)
			continue
		}
		active = append(active, o)
		if o.Hook != nil && d.Scope == model.Whole && !d.HooksAwaited && !d.Cluster.Sandbox {
			d.Warn("its hooks are applied in order but not awaited or cleaned up; set `hooks: wait` to run them as Helm does")
		}
	}
	d.Objects = active
}
