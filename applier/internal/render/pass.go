package render

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/lookups"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/normalize"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/source/chart/funcs"
	"github.com/alchemy/alchemy/schema"
)

// pass is one way to render the resource. What differs between two passes depends on what was varied.
type pass struct {
	filling late.Filling
	release model.Release
	funcs   funcs.Options
	// hidden objects are not found by lookups, and the APIs that they bring are not served.
	hidden []object.Key
	// hiddenKeys are left out of the data of the objects that are found. See keyDigest.
	hiddenKeys []string
}

// output is what one pass rendered and used.
type output struct {
	objects               []*model.DesiredObject
	otherHooks            []map[string]any
	notes                 string
	warnings, deleteHooks []string
	pending               bool
	// missing names the chart's late values that were unknown.
	missing []string

	usage      funcs.Usage
	lookups    []object.Key
	testedAPIs []string
	servedAPIs []string
	found      map[object.Key]bool
	// foundKeys has the keyDigest of each key in the data of those objects.
	foundKeys []string
	// missed means that a lookup found nothing, and foundSecret that one returned secret text.
	missed, foundSecret bool
}

// tellsApart reports whether the output may depend on which of the two releases it is rendered as.
func (out *output) tellsApart(a, b model.Release) bool {
	usesRevision := out.usage.Revision || slices.ContainsFunc(out.objects, hasGeneratedName)
	return usesRevision && a.Revision != b.Revision || out.usage.IsUpgrade && a.IsUpgrade != b.IsUpgrade
}

// run renders the resource's own objects, and then its chart's. The output is never nil.
func (r *renderer) run(ctx context.Context, p pass) (*output, error) {
	out := &output{found: map[object.Key]bool{}}
	for index, o := range r.in.Spec.Objects {
		var missing []string
		var err error
		o.Body, missing, err = r.in.Values.Fill(o.Body, o.LateValues, p.filling)
		if err == nil {
			err = r.add(out, chart.Object{Object: o}, missing, index)
		}
		if err != nil {
			return out, err
		}
	}
	if r.in.Spec.Chart == nil {
		return out, nil
	}
	own := out.objects
	err := r.runChart(ctx, p, out)
	if err != nil {
		out.objects = own
	}
	return out, err
}

// rerun is run for a pass that differs from the base only in its release, its clock or what it hides. Most charts use none of those.
func (r *renderer) rerun(ctx context.Context, p pass) (*output, error) {
	base, used := r.base, r.first.usage
	asked := r.questions(r.first)
	switch {
	case r.first.tellsApart(p.release, base.release),
		len(p.hiddenKeys) > 0,
		used.Clock && !p.funcs.Now.Equal(base.funcs.Now),
		slices.ContainsFunc(p.hidden, func(key object.Key) bool { return r.first.found[key] }),
		lookups.Tests(asked, r.apisOf(p.hidden)):
		return r.run(ctx, p)
	}
	return r.first, nil
}

// runChart adds the chart's objects. Each counts as having placeholders if any of the values is one.
func (r *renderer) runChart(ctx context.Context, p pass, out *output) error {
	spec := r.in.Spec
	values, missing, err := r.in.Values.ChartValues(spec.Chart, p.filling)
	if out.missing, out.pending = missing, len(missing) > 0 && !r.in.WithPlaceholders; err != nil || out.pending {
		return err
	}
	env := chart.Environment{
		Namespace: spec.Namespace, IsUpgrade: p.release.IsUpgrade, Revision: p.release.Revision, Funcs: p.funcs,
		AlsoHooks: []string{p.release.EventOf(model.BeforeMain), p.release.EventOf(model.AfterMain)},
		Lookup: func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			return r.lookup(ctx, p, out, kubeschema.FromAPIVersionAndKind(apiVersion, kind), namespace, name)
		},
	}
	if env.KubeVersion, env.APIs, err = r.in.Cluster.Capabilities(ctx); err != nil {
		return err
	}
	if hidden := r.apisOf(p.hidden); len(hidden) > 0 {
		env.APIs = list.Filter(env.APIs, func(api string) bool { return !slices.Contains(hidden, api) })
	}
	rendered, err := chart.Render(ctx, spec.Chart, values, env, r.in.CRDs)
	if err != nil {
		return err
	}
	out.notes, out.deleteHooks, out.warnings = rendered.Notes, rendered.DeleteHooks, append(out.warnings, rendered.Warnings...)
	out.usage, out.testedAPIs, out.servedAPIs, out.otherHooks = rendered.Usage, rendered.TestedAPIs, env.APIs, rendered.OtherHooks
	for _, body := range out.otherHooks {
		_, _ = normalize.Object(body) // the run that applies the hook reports an error
		r.place(body)
	}
	return r.addChart(out, rendered.Objects)
}

func (r *renderer) addChart(out *output, objects []chart.Object) error {
	var lost []normalize.LostPort
	for _, o := range objects {
		lost = append(lost, normalize.LostPorts(o.Body, r.in.Spec.Namespace)...)
	}
	for _, o := range objects {
		normalize.NumberPorts(o.Body, r.in.Spec.Namespace, lost)
		if err := r.add(out, o, out.missing, model.FromChart); err != nil {
			return err
		}
	}
	return nil
}

func (r *renderer) add(out *output, o chart.Object, missing []string, index int) error {
	written, body := object.KeyOf(o.Body), &kube.Object{Object: o.Body}
	var origins model.Origins
	if written.Is(object.Secret) {
		origins.StringData = slices.Sorted(maps.Keys(object.Field[map[string]any](o.Body, "stringData")))
	}
	warnings, err := normalize.Object(o.Body)
	if err != nil {
		return fmt.Errorf("%s: %w", written, err)
	}
	for _, warning := range warnings {
		out.warnings = append(out.warnings, written.String()+" "+warning)
	}
	r.place(o.Body)
	out.objects = append(out.objects, &model.DesiredObject{
		ID: model.ObjectID{Cluster: r.in.ClusterLabel, Key: object.KeyOf(o.Body)}, Resource: r.in.Spec.ID, Version: body.GroupVersionKind().Version,
		Body: model.NewBody(o.Body, missing), Origins: origins, Source: o.Source, Index: index, Hook: o.Hook, Defines: object.Defined(o.Body),
		Keep: r.in.Spec.Retain || model.HasKeepPolicy(body), Disposable: o.Disposable, Container: o.Container, InCRDsFolder: o.InCRDsFolder,
	})
	return nil
}

// place gives the resource's namespace to an object of a built-in kind that needs one.
func (r *renderer) place(body map[string]any) {
	if namespaced, _ := object.BuiltinScope(object.KeyOf(body).GroupKind()); namespaced {
		object.Place(body, true, r.in.Spec.Namespace)
	}
}

// lookup is Helm's template function.
func (r *renderer) lookup(ctx context.Context, p pass, out *output, kind kubeschema.GroupVersionKind, namespace, name string) (map[string]any, error) {
	if asked := (object.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}); !slices.Contains(out.lookups, asked) {
		out.lookups = append(out.lookups, asked)
	}
	answer, err := r.in.Cluster.Lookup(ctx, kind, namespace, name)
	if err != nil {
		out.missed = true
		return nil, fmt.Errorf("lookup: %w", err)
	}
	items := []any{}
	for _, found := range answer {
		key := object.KeyOf(found.Body)
		if slices.Contains(p.hidden, key) {
			continue
		}
		out.found[key] = true
		if data := maps.Clone(object.Field[map[string]any](found.Body, "data")); data != nil {
			for name := range data {
				if digest := r.keyDigest(key, name); slices.Contains(p.hiddenKeys, digest) {
					delete(data, name)
				} else {
					out.foundKeys = append(out.foundKeys, digest)
				}
			}
			found.Body = maps.Clone(found.Body)
			found.Body["data"] = data
		}
		if key.Is(object.Secret) || len(found.SecretFields) > 0 {
			out.foundSecret, found.Body = true, r.hideFound(found, p.filling.ForSecrets)
		}
		items = append(items, found.Body)
	}
	switch {
	case name == "" && answer != nil:
		return map[string]any{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind + "List", "items": items}, nil
	case len(items) == 0:
		out.missed = true
		return nil, nil
	}
	return items[0].(map[string]any), nil
}

// hideFound masks an object's secret text. With a placeholder, it returns a copy that has that in place of the text.
func (r *renderer) hideFound(found Found, placeholder string) map[string]any {
	isSecret := object.KeyOf(found.Body).Is(object.Secret)
	if isSecret {
		r.in.Masker.AddSecret(found.Body)
	}
	lastApplied := fields.Child("metadata.annotations", corev1.LastAppliedConfigAnnotation)
	return fields.MapLeaves("", found.Body, func(path string, leaf any) any {
		text, isText := leaf.(string)
		marked := slices.ContainsFunc(found.SecretFields, func(mark string) bool { return fields.Under(path, mark) })
		if marked && isText {
			r.in.Masker.AddLikely(text)
		}
		switch {
		case placeholder == "" || !isText:
			return leaf
		case isSecret && strings.HasPrefix(path, "data"):
			return base64.StdEncoding.EncodeToString([]byte(placeholder))
		case marked || path == lastApplied:
			return placeholder
		}
		return leaf
	}).(map[string]any)
}

// apisOf lists the APIs that those of the release's objects bring.
func (r *renderer) apisOf(keys []object.Key) (apis []string) {
	for _, entry := range r.in.Entries {
		if slices.Contains(keys, entry.Key) {
			apis = append(apis, lookups.APIsOf(entry.Key, entry.Defines)...)
		}
	}
	return apis
}

// hasGeneratedName is true for a hook that package chart has named after the release's revision.
func hasGeneratedName(o *model.DesiredObject) bool {
	return object.Field[string](o.Body.Content(), "metadata", "generateName") != ""
}

func takesBooleans(spec *schema.Resource) bool {
	return spec.Chart != nil && slices.ContainsFunc(spec.Chart.LateValues, func(v schema.LateValue) bool { return v.Type == schema.LateBool })
}
