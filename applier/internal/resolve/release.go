package resolve

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/render"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// findRelease settles whether a chart's release exists already: in the state, under any id, in another stack's, or as Helm's own.
func (r *renderer) findRelease(ctx context.Context, d *model.Resource, in *render.Input) error {
	record := r.resolver.recordOfRelease(d)
	if record == nil {
		return r.findOthersRelease(ctx, d, in)
	}
	if record == d.Record && record.LastRender() == nil && record.AppliedDataRef() != nil && record.Fingerprint != d.Fingerprint && !r.asApplied {
		earlier, rendered, err := r.resolver.renderFromHistory(ctx, *d)
		if err != nil {
			return err
		}
		record = new(*record)
		record.Release = new(*record.Release)
		record.Release.Render, d.Record, in.Earlier = rendered, record, earlier
	}
	last := record.Release
	in.Entries = list.Filter(record.Objects, func(entry *state.Entry) bool { return !entry.Old })
	in.SameInputs = record.IsApplied() && (d.Scope != model.Whole || record.Fingerprint == d.Fingerprint && !d.Outdated)
	if record.IsApplied() {
		in.Baseline = &render.Baseline{IsUpgrade: last.IsUpgrade, Revision: last.Revision, Render: last.Render}
	}
	if last.Render != nil {
		isSame := func(name string) bool { return r.inputs[name] == last.Render.Inputs[name] }
		in.SameChart, in.SameValues = isSame("chart"), isSame("values") && isSame("late values")
	}
	switch {
	case d.Scope != model.Whole || r.asApplied:
		in.Release = model.Release{IsUpgrade: last.IsUpgrade, Revision: last.Revision, Event: r.event}
	case in.SameInputs:
		// It is forced or renamed. A new revision would be a change that nobody made.
		in.Release = model.Release{IsUpgrade: true, Revision: last.Revision}
	default:
		in.Release = model.Release{IsUpgrade: true, Revision: max(1, last.Revision) + 1}
	}
	return nil
}

// renderFromHistory repeats a chart's last render, which a state of format 2 has no record of. It returns that with its spec, or nil if that cannot be done.
func (r *Resolver) renderFromHistory(ctx context.Context, d model.Resource) (*schema.Resource, *state.Render, error) {
	plan, err := r.LastSent(ctx)
	if plan == nil {
		return nil, nil, err
	}
	for _, spec := range plan.Resources {
		// With other late values, it would be a render that was never deployed.
		if spec.ID == d.ID && spec.Chart != nil && r.Values.Fingerprint(&spec) == d.Record.Fingerprint {
			d.Spec, d.Fingerprint = &spec, d.Record.Fingerprint
			if last := r.renderAsApplied(ctx, d); !last.Pending {
				return &spec, last.Release.Render, nil
			}
		}
	}
	return nil, nil, nil
}

func (r *Resolver) recordOfRelease(d *model.Resource) *state.Resource {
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

func (r *renderer) findOthersRelease(ctx context.Context, d *model.Resource, in *render.Input) error {
	var others *model.Others
	err := parallel.Do(
		func() error { return r.findHelmRelease(ctx, d, in) },
		func() (err error) {
			others, err = r.resolver.Others(ctx, model.ObjectID{Cluster: d.Cluster.Label, Key: object.NamespaceKey(d.Spec.Namespace)})
			return err
		},
	)
	if err != nil {
		return err
	}
	if last := others.Releases[model.ReleaseID{Cluster: d.Cluster.Label, Identity: d.Spec.Identity}]; last != nil {
		// It keeps its revision, as when it is renamed, so that an unchanged chart renders equal copies.
		in.Release.IsUpgrade, in.Release.Revision = true, max(1, last.Revision)
	}
	return nil
}

func (r *renderer) findHelmRelease(ctx context.Context, d *model.Resource, in *render.Input) error {
	in.Entries = d.Entries() // of a first install that did not finish
	records, err := r.cluster.cluster.CachedList(ctx, kube.Secrets.In(d.Spec.Namespace), d.HelmSelector())
	if apierrors.IsForbidden(err) {
		in.Release.HelmHidden = true
		return nil
	}
	if err != nil {
		return err
	}
	found, err := chart.ReadHelmRelease(list.Map(records, func(record *kube.Object) map[string]any { return record.Object }))
	if found.Busy {
		d.Warn("Helm has not finished revision %d of this release; make sure that it is no longer running", found.Revision)
	}
	in.Release = model.Release{IsUpgrade: found.Installed, Revision: found.Revision + 1, HelmObjects: found.Objects}
	if found.Deployed != nil {
		in.Baseline = &render.Baseline{IsUpgrade: found.Revision > 1, Revision: found.Revision, Helm: found.Deployed}
	}
	return err
}

// settings is the input that covers what the state records of a chart besides its objects.
const settings = "settings"

// inputsOf has a digest of each input of a chart's render, by the name that a plan gives it.
func (r *Resolver) inputsOf(d *model.Resource) map[string]string {
	spec, key := d.Spec, r.Recorded.ReleaseKey(d.Spec.Identity)
	var files [][]byte
	for _, file := range spec.Chart.Files {
		files = append(files, []byte(file.Name), file.Data)
	}
	patches := list.Map(spec.Chart.Patches, func(p schema.Patch) string { return fmt.Sprint(p.Target, p.Patch) })
	digestOf := func(parts ...any) string { return key.Digest(map[string]any{"parts": parts}) }
	return map[string]string{
		"chart":       key.DigestOf(files...),
		"values":      digestOf(spec.Chart.Values),
		"late values": strings.TrimPrefix(d.Fingerprint, r.Values.SpecFingerprint(spec)),
		"patches":     digestOf(patches),
		settings:      key.DigestOf(settingsOf(spec)),
	}
}

// recordInputs gives them to the render's record, and names those that differ from the last render's.
func recordInputs(d *model.Resource, inputs map[string]string) {
	d.Release.Render.Inputs = inputs
	if last := d.Record.LastRender(); last != nil {
		d.Release.Causes = list.Filter(slices.Sorted(maps.Keys(inputs)), func(name string) bool { return inputs[name] != last.Inputs[name] })
	}
	if d.Outdated {
		d.Release.Causes = append(d.Release.Causes, "lookups")
	}
}

// settingsOf is all of a chart's spec that is no input of its render, so that a field which is added later counts too.
func settingsOf(spec *schema.Resource) []byte {
	rest := *spec
	rest.Source, rest.Fingerprint, rest.Objects, rest.Encrypted, rest.Cluster = schema.Position{}, "", nil, nil, schema.Connection{}
	rest.Chart = &schema.Chart{Hooks: spec.Chart.Hooks, AwaitHooks: spec.Chart.AwaitHooks}
	encoded, _ := json.Marshal(rest) // a plan survives a trip through JSON
	return encoded
}

// setIdleHooksAside separates the hooks that do not run this time. What an install hook created must outlive every upgrade.
func setIdleHooksAside(d *model.DesiredResource, all bool) {
	var active []*model.DesiredObject
	for _, o := range d.Objects {
		if o.Hook != nil && (all || d.Release.IsIdle(o) || d.Release.SameObjects) {
			d.IdleHooks = append(d.IdleHooks, o.ID)
			continue
		}
		active = append(active, o)
	}
	d.Objects = active
}
