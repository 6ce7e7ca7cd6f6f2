package render

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/passwords"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/state"
)

// Baseline is a deployed release whose hooks all succeeded.
type Baseline struct {
	IsUpgrade bool
	Revision  int
	// Render is Alchemy's record of it, and Helm is Helm's. Both are nil for a state of format 1 or 2.
	Render *state.Render
	Helm   *chart.Deployed
}

// match is a pass under the baseline's conditions that gave the baseline's objects.
type match struct {
	pass
	output *output
}

// compare returns nil unless the render is the baseline's. It renders the chart as the baseline was rendered:
// with its revision, its time, and without the objects and keys that the chart itself has created since.
func (r *renderer) compare(ctx context.Context) *match {
	baseline := r.in.Baseline
	if baseline == nil || baseline.Render == nil && baseline.Helm == nil || len(r.first.missing) > 0 {
		return nil
	}
	then := r.base
	then.release.IsUpgrade, then.release.Revision = baseline.IsUpgrade, max(1, baseline.Revision)
	if baseline.Render != nil {
		then.hidden, then.hiddenKeys = baseline.Render.Unseen, baseline.Render.UnseenKeys
		if !baseline.Render.Time.IsZero() {
			then.funcs.Now = baseline.Render.Time
		}
	} else if !baseline.IsUpgrade {
		then.hidden = list.Filter(slices.Collect(maps.Keys(r.first.found)), func(key object.Key) bool { return r.declares(r.helmOutput(), key) })
	}
	earlier, err := r.rerun(ctx, then)
	if err != nil || !r.isBaseline(ctx, then, earlier) {
		return nil
	}
	if r.in.SameInputs {
		return &match{then, earlier}
	}
	// New inputs may also matter only to an upgrade, or only once the chart finds its objects.
	now := then
	now.release.IsUpgrade, now.hidden, now.hiddenKeys = r.base.release.IsUpgrade, r.base.hidden, nil
	later, err := r.rerun(ctx, now)
	if err != nil || !r.differOnlyByChance(ctx, then, earlier, later.objects, later.found) {
		return nil
	}
	// A chart that finds its certificate and still generates one may have been told to, as by recreate: true.
	if baseline.Render != nil && !r.in.SameValues && r.renewsWhatItFinds(ctx, now, later) {
		return nil
	}
	return &match{then, earlier}
}

// renewsWhatItFinds reports whether an object that the chart looks up has a value which is generated anew each time.
func (r *renderer) renewsWhatItFinds(ctx context.Context, p pass, out *output) bool {
	isFound := func(o *model.DesiredObject) bool { return out.found[o.ID.Key] }
	if !slices.ContainsFunc(out.objects, isFound) || len(passwordsOf(out)) == len(out.usage.Generated) {
		return false
	}
	p.funcs.VaryRenewed = true
	varied, _ := r.run(ctx, p) // what it fails to render differs
	for n, paths := range differences(out, varied) {
		if len(paths) > 0 && isFound(out.objects[n]) {
			return true
		}
	}
	return false
}

func (r *renderer) isBaseline(ctx context.Context, p pass, out *output) bool {
	helm := r.in.Baseline.Helm
	if helm == nil {
		return r.digest(out) == r.in.Baseline.Render.Digest
	}
	// A field with generated text in it cannot be compared, so it counts as the same only if the inputs are.
	if len(out.usage.Generated) > 0 || out.usage.Clock {
		values, _, _ := r.in.Values.ChartValues(r.in.Spec.Chart, late.Real) // the first pass did this too
		if !helm.HasValues(values) || !r.hasVersionOf(helm) {
			return false
		}
	}
	all := func(out *output) *output { return &output{objects: asHelmRecords(out), usage: out.usage} }
	ours, theirs := all(out), all(r.helmOutput())
	varied := all(r.varied(ctx, p, out))
	chance := differences(ours, varied)
	for n, paths := range differences(ours, theirs) {
		other := counterpart(ours.objects, n, theirs.objects)
		if other == nil || !chance[n].IsSuperset(paths) || paths.Has("metadata.name") ||
			!haveSameText(paths, ours.objects[n], counterpart(ours.objects, n, varied.objects), other) {
			return false
		}
	}
	return len(ours.objects) == len(theirs.objects)
}

func (r *renderer) hasVersionOf(helm *chart.Deployed) bool {
	version, _ := json.Marshal(helm.ChartVersion)
	return string(version) == string(r.in.Spec.Outputs["chartVersion"].Value)
}

// haveSameText compares the text around the generated values at the paths, since a local chart may be edited and keep its version.
func haveSameText(paths sets.Set[string], own, varied, other *model.DesiredObject) bool {
	if len(paths) == 0 {
		return true
	}
	owns, varieds, others := fields.Leaves(contentOf(own)), fields.Leaves(contentOf(varied)), fields.Leaves(contentOf(other))
	return !slices.ContainsFunc(paths.UnsortedList(), func(path string) bool {
		f := passwords.Field{Rendered: fmt.Sprint(owns[path]), Varied: fmt.Sprint(varieds[path]), Live: fmt.Sprint(others[path])}
		if own.ID.Is(object.Secret) && fields.Under(path, "data") {
			f = f.Decoded()
		}
		return !strings.Contains(path, "metadata.") && !f.SameText()
	})
}

// differOnlyByChance reports whether others differ from out only in generated fields, or by lacking an object that was found.
func (r *renderer) differOnlyByChance(ctx context.Context, p pass, out *output, others []*model.DesiredObject, found map[object.Key]bool) bool {
	if len(others) > 0 && len(out.objects) > 0 && others[0] == out.objects[0] {
		return true
	}
	chance, matched := differences(out, r.varied(ctx, p, out)), 0
	for n, o := range out.objects {
		other := counterpart(out.objects, n, others)
		if other == nil && (found[o.ID.Key] || slices.Contains(p.hidden, o.ID.Key)) {
			continue
		}
		if matched++; other == nil || !chance[n].IsSuperset(differing(o.Body.Content(), other.Body.Content())) {
			return false
		}
	}
	return matched == len(others)
}

// sentBefore reports whether the objects to apply, with their real generated values, are exactly the baseline's.
// It serves where compare cannot: an older state has no record of the render, and Helm may have had other values with no effect.
func (r *renderer) sentBefore(out *output) bool {
	baseline := r.in.Baseline
	if baseline == nil || len(out.missing) > 0 {
		return false
	}
	if now := r.base.release; out.usage.Revision && baseline.Revision != now.Revision || out.usage.IsUpgrade && baseline.IsUpgrade != now.IsUpgrade {
		return false
	}
	digestOf := func(o *model.DesiredObject) string { return r.in.Recorded.ObjectDigest(o.Body.Content()) }
	if baseline.Helm != nil {
		return sets.New(list.Map(asHelmRecords(out), digestOf)...).Equal(sets.New(list.Map(asHelmRecords(r.helmOutput()), digestOf)...))
	}
	sent := sets.New(list.Map(r.in.Entries, func(entry *state.Entry) string { return entry.Digest })...)
	return len(out.otherHooks) == 0 && len(out.objects) == len(r.in.Entries) && !slices.ContainsFunc(out.objects, func(o *model.DesiredObject) bool {
		if sent.Has(o.Digest) {
			return false
		}
		placed := o.PlacedIn(r.in.Spec.Namespace)
		return o.ID.Namespace != "" || !o.ID.IsCustom() || !sent.Has(digestOf(placed))
	})
}

// helmOutput is what Helm deployed, in the form of a pass's output.
func (r *renderer) helmOutput() *output {
	out := &output{}
	_ = r.addChart(out, r.in.Baseline.Helm.Objects(r.in.Spec.Chart.Hooks)) // an object that is left out makes the releases differ
	return out
}

// asHelmRecords lists the objects that Helm keeps a record of, in a fixed order: the templates' and all the hooks, but not the crds folders.
func asHelmRecords(out *output) (objects []*model.DesiredObject) {
	add := func(body map[string]any) {
		body = withoutGeneratedName(body)
		objects = append(objects, &model.DesiredObject{ID: model.ObjectID{Key: object.KeyOf(body)}, Body: model.NewBody(body, nil)})
	}
	for _, o := range out.objects {
		inCRDs := strings.Contains(o.Source.File, "/crds/") && !strings.Contains(o.Source.File, "/templates/")
		if o.Index == model.FromChart && !inCRDs {
			add(o.Body.Content())
		}
	}
	for _, body := range out.otherHooks {
		add(body)
	}
	slices.SortStableFunc(objects, func(a, b *model.DesiredObject) int { return a.ID.Compare(b.ID.Key) })
	return objects
}

func withoutGeneratedName(body map[string]any) map[string]any {
	if object.Field[string](body, "metadata", "generateName") == "" {
		return body
	}
	body = maps.Clone(body)
	body["metadata"] = maps.Clone(object.Field[map[string]any](body, "metadata"))
	delete(object.Field[map[string]any](body, "metadata"), "name")
	return body
}
