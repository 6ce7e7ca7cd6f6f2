package resolve

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/chart"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/schema"
)

// findRelease settles whether a chart's release exists already: in the state, under any id, or as Helm's own.
func (r *Resolver) findRelease(ctx context.Context, d *draft) (err error) {
	switch {
	case d.Spec.Chart == nil || d.Release != nil:
	case d.Scope != model.Whole && d.Record.Release != nil:
		d.Release = &model.Release{IsUpgrade: d.Record.Release.IsUpgrade}
	case r.recordsRelease(d):
		d.Release = &model.Release{IsUpgrade: true}
	default:
		d.Release, err = helmRelease(ctx, d)
	}
	return err
}

func (r *Resolver) recordsRelease(d *draft) bool {
	for _, record := range r.Recorded.Resources {
		if record.Release != nil && record.Identity == d.Spec.Identity && record.Cluster == d.Cluster.Label {
			return true
		}
	}
	return false
}

func helmRelease(ctx context.Context, d *draft) (*model.Release, error) {
	records, err := d.cluster.Client.Probing().List(ctx, kube.Secrets.In(d.Spec.Namespace), d.HelmSelector(), kube.Whole)
	if apierrors.IsForbidden(err) {
		d.Warn("cannot tell whether Helm has this release: you may not list Secrets in %s", d.Spec.Namespace)
		return &model.Release{}, nil
	}
	if err != nil || len(records) == 0 {
		return &model.Release{}, err
	}
	number := func(record *kube.Object) int { n, _ := strconv.Atoi(record.GetLabels()["version"]); return n }
	latest := slices.MaxFunc(records, func(a, b *kube.Object) int { return cmp.Compare(number(a), number(b)) })
	packed, _ := base64.StdEncoding.DecodeString(object.Field[string](latest.Object, "data", "release")) // the server's own base64
	objects, deployed, err := chart.Installed(packed)
	if err != nil {
		return nil, fmt.Errorf("reading Helm's record, Secret %s: %w", latest.GetName(), err)
	}
	return &model.Release{IsUpgrade: deployed, HelmObjects: list.Map(objects, func(o schema.Object) object.Key { return object.KeyOf(o.Body) })}, nil
}

// setIdleHooksAside separates the hooks of the other event. What an install hook made must outlive every upgrade.
func (d *draft) setIdleHooksAside() {
	var active []*model.DesiredObject
	d.IdleHooks = nil
	for _, o := range d.Objects {
		if o.Hook != nil && !d.Release.Runs(o, model.BeforeMain) && !d.Release.Runs(o, model.AfterMain) {
			d.IdleHooks = append(d.IdleHooks, o.ID)
			continue
		}
		active = append(active, o)
		if o.Hook != nil && d.Scope == model.Whole && !d.Awaited {
			d.Warn("its hooks are applied in order but not awaited or cleaned up; set `wait: true` to run them as Helm does")
		}
	}
	d.Objects = active
}
