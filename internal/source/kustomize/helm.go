package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Charts says how the entries of helmCharts are rendered.
type Charts struct {
	// KubeVersion and APIVersions take the place of an entry's own, as kustomize's flags do.
	KubeVersion string
	APIVersions []string
	Generated   Generated
}

// Generated says what to do about the values that a chart generates, and the time. Nothing can preserve them,
// since the applier gets a kustomization's output as plain objects.
type Generated int

const (
	// RefuseInSecrets is for a plan that is applied, which would replace a password on every run.
	RefuseInSecrets Generated = iota
	// Allow warns, and otherwise does as kustomize does.
	Allow
	// Repeat gives the same values in every build, which must never be applied.
	Repeat
	// Refuse is for output that is committed.
	Refuse
)

// InflatedChart is an entry of helmCharts. Chart has only the values that the user wrote, without the chart's own.
type InflatedChart struct {
	At              schema.Position
	Name, Namespace string
	Chart           schema.Chart
}

// inflate renders the nth entry of helmCharts, and returns the name of a file with its objects.
func (r rewriter) inflate(ctx context.Context, entry types.HelmChart, home string, n int) (string, error) {
	documents, err := r.render(ctx, entry, home)
	if err != nil {
		return "", fmt.Errorf("helmCharts: %s: %w", entry.Name, err)
	}
	content := func() ([]byte, error) { return encode(documents) }
	return r.add(fmt.Sprint("chart", n, r.namespace), addedEntry{name: "the chart " + entry.Name, content: content}), nil
}

func (r rewriter) render(ctx context.Context, entry types.HelmChart, home string) (documents []manifest.Document, err error) {
	c := &schema.Chart{ReleaseName: cmp.Or(entry.NameTemplate, entry.ReleaseName, "release-name"), IncludeCRDs: entry.IncludeCRDs, Hooks: !entry.SkipHooks}
	if strings.Contains(entry.NameTemplate, "{{") {
		return nil, errors.New("nameTemplate may give another name on each run: set releaseName")
	}
	if c.Files, err = r.chartFiles(ctx, entry, home); err != nil {
		return nil, err
	}
	if c.Values, err = r.values(ctx, entry, c.Files); err != nil {
		return nil, err
	}
	env := chart.Environment{
		Namespace: cmp.Or(entry.Namespace, r.namespace, "default"), KubeVersion: cmp.Or(r.options.Charts.KubeVersion, entry.KubeVersion),
		APIs: chart.TemplateAPIs(entry.ApiVersions), AlsoHooks: chart.OtherEvents(),
	}
	if apis := r.options.Charts.APIVersions; len(apis) > 0 {
		env.APIs = chart.TemplateAPIs(apis)
	}
	// As ordinary objects, delete hooks would clean up what has just been applied.
	env.AlsoHooks = slices.DeleteFunc(env.AlsoHooks, func(event string) bool {
		return event == chart.PreDelete || event == chart.PostDelete || (event == chart.Test && entry.SkipTests)
	})
	if r.options.Charts.Generated == Repeat {
		env.Funcs = chart.Repeatable()
	}
	release, err := chart.RenderOffline(ctx, *c, env)
	if err == nil && !env.Funcs.Repeatable {
		var unstable []object.Key
		unstable, err = chart.Unstable(ctx, *c, env, release.Usage)
		err = cmp.Or(err, r.checkUnstable(unstable))
	}
	if err != nil {
		return nil, err
	}
	if r.options.Inflated != nil && r.mount.root.Remote == "" {
		inflated := InflatedChart{At: r.at, Name: entry.Name, Namespace: env.Namespace, Chart: *c}
		if inflated.Chart.Values, err = r.values(ctx, entry, nil); err != nil {
			return nil, err
		}
		r.options.Inflated(inflated)
	}
	if len(release.DeleteHooks) > 0 {
		r.warn(fmt.Sprintf("the chart %s has delete hooks, which a kustomization cannot run at a delete: %s; make it a HelmChart resource to run them",
			entry.Name, strings.Join(release.DeleteHooks, ", ")))
	}
	for _, o := range release.Objects {
		// Kustomize leaves the namespace of an object with this annotation alone, and removes the annotation at the end.
		if metadata := object.Field[map[string]any](o.Body, "metadata"); metadata["annotations"] == nil {
			delete(metadata, "annotations")
		}
		if err := unstructured.SetNestedField(o.Body, "true", "metadata", "annotations", konfig.HelmGeneratedAnnotation); err != nil {
			return nil, err
		}
		documents = append(documents, manifest.Document{Value: o.Body})
	}
	return documents, nil
}

func (r rewriter) checkUnstable(keys []object.Key) error {
	for _, key := range keys {
		message := key.String() + " gets a new generated value or time in every build: set that in the chart's values, " +
			"or make the chart a HelmChart resource, whose generated values apply keeps"
		if how := r.options.Charts.Generated; how == Refuse || how == RefuseInSecrets && key.Is(object.Secret) {
			return errors.New(message)
		}
		r.warn(message)
	}
	return nil
}

func (r rewriter) warn(message string) {
	if r.options.Warn != nil {
		r.options.Warn(r.at, message)
	}
}

// chartFiles prefers a copy in chartHome, as kustomize does.
func (r rewriter) chartFiles(ctx context.Context, entry types.HelmChart, home string) ([]schema.File, error) {
	home = userfile.Path(r.dir, cmp.Or(home, types.HelmDefaultHome))
	if entry.Version != "" && entry.Repo != "" {
		home = filepath.Join(home, entry.Name+"-"+entry.Version)
	}
	from := chart.Source{Chart: filepath.Join(home, entry.Name), Root: r.mount.root}
	info, err := os.Stat(from.Chart)
	switch {
	case entry.Name == "":
		return nil, errors.New("the entry has no name")
	case entry.Repo == "" || err == nil && info.IsDir():
		if err := r.mount.check(from.Chart); err != nil {
			return nil, err
		}
	case entry.Devel:
		from.Chart, from.Repo, from.Version = entry.Name, entry.Repo, cmp.Or(entry.Version, ">0.0.0-0")
	default:
		from.Chart, from.Repo, from.Version = entry.Name, entry.Repo, entry.Version
	}
	files, _, err := chart.Load(ctx, from, r.fetcher)
	return files, err
}

// values are the values file, or else the chart's own, merged with valuesInline, and then additionalValuesFiles.
func (r rewriter) values(ctx context.Context, entry types.HelmChart, chartFiles []schema.File) (map[string]any, error) {
	files := []schema.File{{Name: "values.yaml"}}
	if i := slices.IndexFunc(chartFiles, func(f schema.File) bool { return f.Name == files[0].Name }); i >= 0 {
		files[0] = chartFiles[i]
	}
	locations := entry.AdditionalValuesFiles
	if entry.ValuesFile != "" {
		files, locations = nil, append([]string{entry.ValuesFile}, locations...)
	}
	for _, location := range locations {
		name, data, err := r.load(ctx, location)
		if err != nil {
			return nil, err
		}
		files = append(files, schema.File{Name: name, Data: data})
	}
	// This also checks the files against the limits, before kustomize's parser has them.
	values, err := chart.MergeValues(files)
	if err != nil || len(entry.ValuesInline) == 0 {
		return values, err
	}
	if files[0].Data, err = mergeInline(files[0].Data, entry); err != nil {
		return nil, err
	}
	return chart.MergeValues(files)
}

// mergeInline uses kustomize's merge, whose rules for null differ from Helm's.
func mergeInline(file []byte, entry types.HelmChart) ([]byte, error) {
	base, err := kyaml.Parse(string(file))
	if err != nil {
		base = kyaml.NewMapRNode(nil) // the file is valid, so it is empty
	}
	merged, err := kyaml.FromMap(entry.ValuesInline)
	switch how := cmp.Or(entry.ValuesMerge, "override"); {
	case err != nil || how == "replace":
	case how == "override":
		merged, err = merge2.Merge(merged, base, kyaml.MergeOptions{})
	case how == "merge":
		merged, err = merge2.Merge(base, merged, kyaml.MergeOptions{})
	default:
		err = errors.New("valuesMerge must be merge, override or replace")
	}
	if err != nil {
		return nil, err
	}
	return merged.MarshalJSON()
}
