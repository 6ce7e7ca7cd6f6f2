package resolve

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/sops"
)

// expansion gives resources their objects, and collects what is live.
type expansion struct {
	*Resolver
	// inSight has the resources whose objects may be read. Once the run executes, each sees only its own.
	inSight []*draft
	// since is how recent the clusters' discovery must be.
	since   time.Time
	defined map[model.KindID]*object.Definition
	live    model.Live
}

func (r *Resolver) newExpansion(inSight []*draft, since time.Time) *expansion {
	return &expansion{Resolver: r, inSight: inSight, since: since, defined: map[model.KindID]*object.Definition{}, live: model.Live{}}
}

// expand builds the resources' objects, places them, and reads what is live.
func (x *expansion) expand(ctx context.Context, drafts []*draft) error {
	ahead := x.readCRDsAhead(ctx, drafts)
	defer ahead()
	if err := parallel.Each(drafts, func(d *draft) error { return d.Wrap(x.buildObjects(ctx, d)) }); err != nil {
		return err
	}
	if err := x.renderWithNewAPIs(ctx, drafts); err != nil {
		return err
	}
	if err := x.place(ctx, drafts); err != nil {
		return err
	}
	reads := list.Map(readsOf(drafts...), x.narrowToMetadata)
	if err := x.readLive(ctx, x.takeAnswered(reads, ahead())); err != nil {
		return err
	}
	if err := parallel.Each(drafts, func(d *draft) error { return x.fitToLive(ctx, d) }); err != nil {
		return err
	}
	return x.markUntouched(ctx, drafts, reads)
}

// fitToLive makes a resource's bodies final, with what they must keep of the live objects.
func (x *expansion) fitToLive(ctx context.Context, d *draft) error {
	if err := x.keepRandomValues(ctx, d); err != nil {
		return d.Wrap(err)
	}
	for _, o := range d.Objects {
		x.Out.Masker.AddBody(o.Body.Content(), o.Body.SecretFields())
		if warning := sops.Warning(o.Body.Content()); warning != "" && d.Scope == model.Whole {
			d.Warn("%s", warning)
		}
	}
	x.leaveObjects(d)
	x.keepRetain(d)
	if err := x.fitForRollback(ctx, d); err != nil {
		return err
	}
	return d.Wrap(x.prepareRechecks(ctx, d))
}

func (x *expansion) builder(d *draft) builder {
	return builder{
		resource: &d.Resource, cluster: d.cluster, values: x.Values, lookups: d.lookups, crds: &d.crds, recorded: x.Recorded,
		since: x.since, newAPIs: d.newAPIs, renderUnknown: x.Request.AsApplied || x.keepsLiveSecrets(d),
	}
}

func (x *expansion) buildObjects(ctx context.Context, d *draft) error {
	d.Refused, d.unserved = nil, nil
	if d.Spec.Chart != nil {
		d.crds.WarmUp(d.Spec.Chart)
	}
	if err := x.findRelease(ctx, d); err != nil {
		return err
	}
	if x.Request.KeepLiveSecrets && d.Release != nil && d.Release.IsUpgrade {
		d.Release.Event = model.OnRollback
	}
	d.lookups = &lookups{cluster: d.cluster, masker: &x.Out.Masker, hides: x.hiddenToRotate(d)}
	built, err := x.builder(d).buildMarked(ctx, &x.Out.Masker)
	if err != nil {
		return err
	}
	// What a chart looked for and missed may be made by a resource that it follows.
	mayChange := built.missedLookup && d.FollowsChange
	d.Objects, d.built, d.renderErr = built.objects, built.objects, x.explainRotation(d, built.renderErr)
	d.Pending = built.pending || (built.renderErr != nil && mayChange)
	d.Tentative = (d.Fingerprint == "" || mayChange) && !x.Request.AsApplied
	if d.Release != nil {
		d.Release.MayChange, d.Release.Notes = mayChange, built.notes
	}
	if d.Scope != model.Whole {
		return nil
	}
	for _, warning := range built.warnings {
		d.Warn("%s", warning)
	}
	if len(built.deleteHooks) > 0 && d.AsksToAwaitHooks() {
		d.Release.DeleteHooks = true
	} else if len(built.deleteHooks) > 0 {
		d.Note("its delete hooks will not run, since its hooks are not awaited: %s", strings.Join(built.deleteHooks, ", "))
	}
	return nil
}

// renderWithNewAPIs renders again each chart that comes after a CRD which the cluster does not serve yet.
// Charts are first rendered all at once, since that is rare.
func (x *expansion) renderWithNewAPIs(ctx context.Context, drafts []*draft) error {
	charts := list.Filter(drafts, func(d *draft) bool { return d.Release != nil })
	if len(charts) == 0 {
		return nil
	}
	newAPIs := map[string][]string{}
	for _, d := range list.Filter(x.inSight, (*draft).Writes) {
		if slices.Contains(charts, d) {
			if err := x.finishRender(ctx, d, newAPIs[d.Cluster.Label]); err != nil {
				return d.Wrap(err)
			}
		}
		apis, err := d.cluster.Client.APIs(ctx)
		if err != nil {
			return err
		}
		for _, o := range d.Objects {
			if o.Defines != nil && !apis.ServesAll(o.Defines) {
				newAPIs[d.Cluster.Label] = append(newAPIs[d.Cluster.Label], o.Defines.APIs()...)
			}
		}
	}
	return nil
}

func (x *expansion) finishRender(ctx context.Context, d *draft, newAPIs []string) error {
	if len(newAPIs) > 0 {
		d.newAPIs = slices.Clone(newAPIs)
		if err := x.buildObjects(ctx, d); err != nil {
			return err
		}
	}
	if d.Pending {
		return nil
	}
	return d.renderErr
}
