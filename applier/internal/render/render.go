// Package render builds one resource's objects from its spec, its late values and what its chart asks the cluster.
// It also says where each field came from, and what was asked. It writes nothing, and does not change its input.
package render

import (
	"context"
	"slices"
	"time"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/source/chart/funcs"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Cluster answers a chart's questions. A chart is rendered several times, so it must give the same answer each time.
type Cluster interface {
	Capabilities(context.Context) (kubeVersion string, apis []string, err error)
	// Lookup returns one object, or all of them if name is empty. It returns nil if the object or its kind does not exist.
	Lookup(ctx context.Context, kind kubeschema.GroupVersionKind, namespace, name string) ([]Found, error)
}

// Found is an object that was looked up.
type Found struct {
	Body map[string]any
	// SecretFields are the paths that some state marks as secret.
	SecretFields []string
}

// Input is all that a resource's objects depend on.
type Input struct {
	Spec *schema.Resource
	// ClusterLabel names its cluster in the state.
	ClusterLabel string
	Values       *late.Values
	// Recorded keys the digests, and has the objects' inventory entries.
	Recorded *model.Recorded
	// Masker is told of the secret text that the render comes across.
	Masker *mask.Masker

	// The rest is for a chart.
	Cluster Cluster
	Release model.Release
	Now     time.Time
	// Entries are the objects that its release has so far.
	Entries []*state.Entry
	// Baseline is the deployed release to compare the render with, or nil.
	Baseline *Baseline
	// Earlier is its spec as it was last applied. It is set only if the state is too old to record its passwords.
	Earlier *schema.Resource
	// SameInputs means that its spec and its late values are as they were last applied.
	SameInputs bool
	// SameChart and SameValues mean that those inputs are known to be as they were last applied.
	SameChart, SameValues bool
	// Repairs means that only the objects which differ from the live ones may be sent.
	Repairs bool
	// Rotate generates its passwords anew.
	Rotate bool
	// WithPlaceholders renders it even if a late value is unknown.
	WithPlaceholders bool
	// CRDs saves decoding its crds folders again. It may be nil.
	CRDs *chart.CRDCache
}

// Rendering is a resource's objects. Nothing changes them afterwards.
type Rendering struct {
	// Objects of custom kinds have no namespace yet if they name none.
	Objects  []*model.DesiredObject
	Warnings []string
	// Pending means that the chart was not rendered, since one of its values is unknown.
	Pending bool

	// Release is what the chart was rendered as: the baseline's, if the objects are the same.
	Release model.Release
	// Same means that the objects, hooks included, are the baseline's but for generated values and timestamps.
	Same bool
	// Kept are the recorded objects that the chart left out only because it found that they exist.
	Kept        []object.Key
	DeleteHooks []string
	// Regenerates means that a generated value is gone from the cluster, so that all that is made from it must be sent again.
	Regenerates bool
	// MissedLookup means that the chart looked for something that does not exist.
	MissedLookup bool
}

// renderer renders one resource as often as it takes.
type renderer struct {
	in Input
	// base is the first pass. It is repeatable, and every other pass is a variation of it.
	base  pass
	first *output
	// regenerates is Rendering.Regenerates.
	regenerates bool
	// inferred has an entry for each live password that the state has no record of.
	inferred []*state.Entry
	// recordedPasswords has, by ID, the live passwords that are still those of the last apply.
	recordedPasswords map[string]string
}

// Resource renders a resource. With an error, the rendering still has its own objects and the questions that the chart had asked.
func Resource(ctx context.Context, in Input) (*Rendering, error) {
	r := &renderer{in: in, base: pass{filling: late.Real, release: in.Release, funcs: funcs.Options{Repeatable: true, Now: in.Now}}}
	var err error
	if in.Rotate {
		r.first, err = r.runRotated(ctx)
	} else {
		r.first, err = r.run(ctx, r.base)
	}
	if err != nil {
		return r.unfinished(ctx), r.explain(ctx, err)
	}
	if in.Spec.Chart == nil || r.first.pending {
		return r.unfinished(ctx), context.Cause(ctx)
	}
	rendering, err := r.finish(ctx)
	if err != nil {
		r.first.objects = r.first.objects[:len(in.Spec.Objects)]
		return r.unfinished(ctx), err
	}
	return rendering, context.Cause(ctx)
}

// unfinished is the rendering of the resource's own objects, without a chart's.
func (r *renderer) unfinished(ctx context.Context) *Rendering {
	rendering := &Rendering{Objects: r.first.objects, Pending: r.first.pending, Release: r.in.Release, MissedLookup: r.first.missed}
	rendering.Release.Render = r.questions(r.first)
	if r.in.Spec.Chart == nil {
		_ = r.markSecrets(ctx, r.first) // only a chart's names can be refused
		r.markUnknown(ctx, r.first)
	}
	rendering.Warnings = r.first.warnings
	return rendering
}

func (r *renderer) finish(ctx context.Context) (*Rendering, error) {
	same := r.compare(ctx)
	if same != nil {
		var err error
		if r.base, r.first, err = r.asRelease(ctx, same.release); err != nil {
			return nil, r.explain(ctx, err)
		}
	}
	final, err := r.generate(ctx, same != nil)
	if err != nil {
		return nil, err
	}
	if err := r.markSecrets(ctx, final); err != nil {
		return nil, err
	}
	r.markFoundPasswords(ctx, final)
	r.markUnknown(ctx, final)
	r.markVolatile(ctx, final, same)
	if err := r.markRegenerated(ctx, final); err != nil {
		return nil, err
	}
	r.digest(final)
	for _, o := range final.objects {
		if o.ID.Is(object.Secret) {
			o.HoldsPassword = len(o.Generated) > 0 || final.found[o.ID.Key]
			o.Disposable = o.Disposable || o.Hook != nil && o.HoldsPassword
		}
	}

	rendering := &Rendering{
		Objects: final.objects, Warnings: final.warnings, Release: r.base.release, Same: same != nil,
		Kept: r.keptByLookup(ctx), DeleteHooks: final.deleteHooks, MissedLookup: final.missed, Regenerates: r.regenerates,
	}
	for _, body := range slices.Concat(final.otherHooks, list.Map(final.objects, func(o *model.DesiredObject) map[string]any { return o.Body.Content() })) {
		if key := object.KeyOf(body); key.Is(object.Secret) {
			rendering.Release.SecretNamespaces = list.AppendOnce(rendering.Release.SecretNamespaces, key.Namespace)
		}
	}
	record := r.record(r.base, r.first)
	if same != nil {
		record = r.record(same.pass, same.output)
	} else if rendering.Same = r.sentBefore(final); rendering.Same {
		rendering.Release.IsUpgrade, rendering.Release.Revision = r.in.Baseline.IsUpgrade, r.in.Baseline.Revision
	}
	asked := r.questions(r.first)
	record.Lookups, record.APIs, record.SecretSwitches = asked.Lookups, asked.APIs, r.hasSecretSwitches(ctx)
	record.OnlyFills = r.onlyFills(ctx)
	rendering.Release.Render, rendering.Release.Notes = record, final.notes
	return rendering, nil
}

// asRelease returns the base pass with another release's numbers, and its output.
func (r *renderer) asRelease(ctx context.Context, release model.Release) (pass, *output, error) {
	p := r.base
	p.release.IsUpgrade, p.release.Revision = release.IsUpgrade, release.Revision
	out, err := r.rerun(ctx, p)
	return p, out, err
}
