package resolve

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/normalize"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/schema"
)

// builder makes one resource's objects: its own, and its chart's. It changes nothing, so it can build them twice.
type builder struct {
	resource *model.Resource
	cluster  *clusters.Cluster
	values   *late.Values
	recorded *model.Recorded
	lookups  *lookups
	crds     *chart.CRDCache
	since    time.Time
	newAPIs  []string
	// renderUnknown renders a chart even with placeholders in its values.
	renderUnknown bool
}

// build is what a builder made.
type build struct {
	// objects have no namespace yet where they name none.
	objects  []*model.DesiredObject
	warnings []string
	// pending means that the chart was not rendered, since one of its values is unknown.
	pending      bool
	renderErr    error
	missedLookup bool
	notes        string
	deleteHooks  []string
}

func (b builder) build(ctx context.Context, how late.Filling) (build, error) {
	var made build
	for index, o := range b.resource.Spec.Objects {
		var missing []string
		var err error
		o.Body, missing, err = b.values.Fill(o.Body, o.LateValues, how)
		if err == nil {
			err = b.add(&made, o, missing, index, nil)
		}
		if err != nil {
			return build{}, err
		}
	}
	if b.resource.Spec.Chart == nil {
		return made, nil
	}
	return made, b.render(ctx, &made, how)
}

func (b builder) add(made *build, o schema.Object, missing []string, index int, hook *chart.Hook) error {
	key, body := object.KeyOf(o.Body), &kube.Object{Object: o.Body}
	warnings, err := normalize.Object(o.Body)
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	for _, warning := range warnings {
		made.warnings = append(made.warnings, key.String()+" "+warning)
	}
	made.objects = append(made.objects, &model.DesiredObject{
		ID: model.ObjectID{Cluster: b.cluster.Label, Key: key}, Resource: b.resource.ID, Version: body.GroupVersionKind().Version,
		Body: model.NewBody(o.Body, missing), Source: o.Source, Index: index, Hook: hook, Defines: object.Defined(o.Body),
		Keep: b.resource.Spec.Retain || model.HasKeepPolicy(body), Disposable: o.Disposable, Container: o.Container,
	})
	return nil
}

// render adds the chart's objects. Each counts as made with placeholders if any of the values is one.
func (b builder) render(ctx context.Context, made *build, how late.Filling) error {
	spec := b.resource.Spec
	values, missing, err := b.values.Fill(spec.Chart.Values, spec.Chart.LateValues, how)
	if err != nil {
		return err
	}
	if len(missing) > 0 && !b.renderUnknown {
		made.pending = true
		return nil
	}
	env, err := b.environment(ctx)
	if err != nil {
		return err
	}
	var missed atomic.Bool
	env.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		found, err := b.lookups.find(ctx, question{kubeschema.FromAPIVersionAndKind(apiVersion, kind), namespace, name}, how)
		if found == nil {
			missed.Store(true)
		}
		return found, err
	}
	rendered, err := chart.Render(ctx, spec.Chart, values, env, b.crds)
	made.missedLookup, made.renderErr = missed.Load(), err
	if err != nil {
		return context.Cause(ctx)
	}
	made.notes, made.deleteHooks, made.warnings = rendered.Notes, rendered.DeleteHooks, append(made.warnings, rendered.Warnings...)
	var lost []normalize.LostPort
	for _, o := range rendered.Objects {
		lost = append(lost, normalize.LostPorts(o.Body, spec.Namespace)...)
	}
	for _, o := range rendered.Objects {
		normalize.NumberPorts(o.Body, spec.Namespace, lost)
		if err := b.add(made, o.Object, missing, model.FromChart, o.Hook); err != nil {
			return err
		}
	}
	return nil
}

// environment is what the chart learns of the cluster and the release, but for its lookups.
func (b builder) environment(ctx context.Context) (chart.Environment, error) {
	release := b.resource.Release
	env := chart.Environment{
		Namespace: b.resource.Spec.Namespace, IsUpgrade: release.IsUpgrade, Revision: release.Revision,
		AlsoHooks: []string{release.EventOf(model.BeforeMain), release.EventOf(model.AfterMain)},
	}
	var apis *kube.APIs
	err := parallel.Do(
		func() (err error) { apis, err = b.cluster.Client.APIsSince(ctx, b.since); return err },
		func() (err error) { env.KubeVersion, err = b.cluster.Client.Version(ctx); return err },
	)
	if err == nil {
		env.APIs = append(apis.Names(), b.newAPIs...)
	}
	return env, err
}
