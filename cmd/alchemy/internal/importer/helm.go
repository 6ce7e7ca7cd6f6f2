package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/schema"
)

// HelmOptions pick releases, and say where else their charts may be.
type HelmOptions struct {
	// An empty Namespace means all, and so do empty Releases.
	Namespace string
	Releases  []string
	// Repositories are tried before those of `helm repo add`.
	Repositories []string
	// Context is the kubeconfig context that the stack is to name, if any.
	Context  string
	Progress func(string)
}

// FromHelm imports the releases that Helm recorded in a cluster, and compares its render of each with the record.
func FromHelm(ctx context.Context, client *kube.Client, o HelmOptions) (*Import, error) {
	result := &Import{files: map[string][]byte{}}
	records, err := readRecords(ctx, client, o, &result.Report)
	if err != nil {
		return nil, err
	}
	added, err := chart.HelmRepositories()
	if err != nil {
		return nil, err
	}
	cluster, err := environmentOf(ctx, client)
	if err != nil {
		return nil, err
	}
	h := helmImport{
		stage: &stage{name: defaultStage, context: o.Context, secrets: map[string]string{}}, cluster: cluster,
		repositories: slices.Concat(o.Repositories, added), fetcher: fetch.New(fetch.Options{Resolve: true, Progress: o.Progress}),
	}
	defer h.fetcher.Close()
	h.result, result.stages = result, []*stage{h.stage}
	keys := sortedKeys(records)
	h.ids = idsFor(keys)
	for _, key := range keys {
		o.Progress("importing " + key.place())
		if err := h.add(ctx, key, records[key]); err != nil {
			h.result.Report.problem(key.place(), "not imported: %v", err)
		}
	}
	return h.result, context.Cause(ctx)
}

func sortedKeys[T any](releases map[releaseKey]T) []releaseKey {
	return slices.SortedFunc(maps.Keys(releases), func(a, b releaseKey) int {
		return cmp.Or(strings.Compare(a.namespace, b.namespace), strings.Compare(a.name, b.name))
	})
}

func (k releaseKey) place() string { return k.namespace + "/" + k.name }

// readRecords returns what Helm recorded of each installed release. It reports those that it cannot read.
func readRecords(ctx context.Context, client *kube.Client, o HelmOptions, report *Report) (map[releaseKey]chart.HelmRelease, error) {
	const current = "owner=helm,status!=superseded"
	secrets, err := client.List(ctx, kube.Secrets.In(o.Namespace), current, kube.Whole)
	if err != nil {
		return nil, fmt.Errorf("reading Helm's records: %w", err)
	}
	configMaps, err := client.List(ctx, kube.ConfigMaps.In(o.Namespace), current+",status!=uninstalled", kube.Metadata)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("reading Helm's records: %w", err)
	}
	byRelease := func(objects []*kube.Object) map[releaseKey][]map[string]any {
		grouped := map[releaseKey][]map[string]any{}
		for _, record := range objects {
			key := releaseKey{namespace: record.GetNamespace(), name: record.GetLabels()["name"]}
			if len(o.Releases) == 0 || slices.Contains(o.Releases, key.name) {
				grouped[key] = append(grouped[key], record.Object)
			}
		}
		return grouped
	}
	records, found, revisions := map[releaseKey]chart.HelmRelease{}, map[string]bool{}, byRelease(secrets)
	for _, key := range sortedKeys(revisions) {
		if recorded, err := chart.ReadHelmRelease(revisions[key]); err != nil {
			found[key.name] = true
			report.problem(key.place(), "not imported: %v", err)
		} else if recorded.Installed {
			records[key], found[key.name] = recorded, true
		}
	}
	for _, key := range sortedKeys(byRelease(configMaps)) {
		if revisions[key] == nil {
			found[key.name] = true
			report.problem(key.place(), "not imported: Helm recorded it in ConfigMaps, and only records in Secrets are read")
		}
	}
	where := "in the namespace " + o.Namespace
	if o.Namespace == "" {
		where = "in any namespace"
	}
	if n := slices.IndexFunc(o.Releases, func(name string) bool { return !found[name] }); n >= 0 {
		return nil, fmt.Errorf("there is no Helm release %q %s", o.Releases[n], where)
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no Helm release %s", where)
	}
	return records, nil
}

// environmentOf is what a chart learns of the cluster.
func environmentOf(ctx context.Context, client *kube.Client) (chart.Environment, error) {
	version, err := client.Version(ctx)
	if err != nil {
		return chart.Environment{}, err
	}
	apis, err := client.APIs(ctx)
	if err != nil {
		return chart.Environment{}, err
	}
	lookup := func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		found, err := client.Lookup(ctx, apis, kubeschema.FromAPIVersionAndKind(apiVersion, kind), namespace, name)
		if found == nil || err != nil {
			return nil, err
		}
		if name != "" {
			return found[0].Object, nil
		}
		items := []any{}
		for _, o := range found {
			items = append(items, o.Object)
		}
		return map[string]any{"items": items}, nil
	}
	return chart.Environment{KubeVersion: version, APIs: apis.Names(), Lookup: lookup}, nil
}

type helmImport struct {
	result       *Import
	stage        *stage
	ids          map[releaseKey]string
	cluster      chart.Environment
	repositories []string
	fetcher      fetch.Fetcher
}

func (h helmImport) add(ctx context.Context, key releaseKey, recorded chart.HelmRelease) error {
	deployed := recorded.Deployed
	if deployed == nil {
		return fmt.Errorf("its latest revision, %d, is not deployed: finish it or roll it back with Helm first", recorded.Revision)
	}
	if target := deployed.Namespace(); target != key.namespace {
		return fmt.Errorf("its objects are in the namespace %s, apart from its record, so an apply would install it again", target)
	}
	r := &release{id: h.ids[key], chartFields: chartFields{ReleaseName: key.name, Namespace: key.namespace}}
	files, err := h.findChart(ctx, deployed, r)
	if err != nil {
		return err
	}
	env := h.cluster
	env.Namespace, env.Revision, env.IsUpgrade = key.namespace, recorded.Revision, recorded.Revision > 1
	renderer := renderer{chart: &schema.Chart{Files: files, ReleaseName: key.name, Hooks: true}, env: env, deployed: deployed}
	values, err := valuesOf(deployed, files)
	if err != nil {
		return err
	}
	credentials := renderer.credentials(ctx, values)
	values, differences, err := renderer.prove(ctx, withLeaves(values, credentials))
	if err != nil {
		return errors.New(hide(err.Error(), credentials))
	}
	crd, err := renderer.outdatedCRD(ctx, values)
	if err != nil {
		return errors.New(hide(err.Error(), credentials))
	}

	report := &h.result.Report
	if len(differences) > 0 {
		report.problem(key.place(), "the chart renders other objects than Helm recorded, as after a post-renderer. Add `patches` before you apply:\n%s",
			hide(strings.Join(differences, "\n"), credentials))
	}
	if crd != "" {
		r.IncludeCRDs = new(false)
		report.note(key.place(), "it has `includeCrds: false`, since the cluster does not have the chart's version of the CRD %s", crd)
	}
	if r.Repo == "" {
		h.saveChart(ctx, key.place(), r, renderer, values)
	}
	names := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(credentials)) {
		names[path] = h.stage.addSecret(r.id, path, credentials[path])
	}
	r.values, r.Values = splitSecrets(values, "", names, escaperFor(h.ids))
	h.stage.releases = append(h.stage.releases, r)
	return nil
}

// valuesOf is the user's values, over the defaults that `helm upgrade --reuse-values` kept from an earlier version of the chart.
func valuesOf(deployed *chart.Deployed, files []schema.File) (map[string]any, error) {
	defaults, err := chart.MergeValues(slices.DeleteFunc(slices.Clone(files), func(f schema.File) bool { return f.Name != defaultsFile }))
	return withKeptDefaults(withIntegers(deployed.Values), withIntegers(deployed.Defaults()), withIntegers(defaults)), err
}

// findChart takes the first repository whose chart is the recorded one, and sets that as the release's source. Otherwise it takes the record's own copy.
func (h helmImport) findChart(ctx context.Context, deployed *chart.Deployed, r *release) ([]schema.File, error) {
	var tried []string
	for _, repository := range h.repositories {
		files, _, err := chart.Load(ctx, chart.Source{Chart: deployed.ChartName(), Repo: repository, Version: deployed.ChartVersion}, h.fetcher)
		if err == nil && deployed.IsOf(files) {
			r.Chart, r.Repo, r.Version = deployed.ChartName(), fetch.WithoutCredentials(repository), deployed.ChartVersion
			return files, nil
		}
		tried = append(tried, "\n"+cmp.Or(err, fmt.Errorf("%s has that version with other templates", fetch.WithoutCredentials(repository))).Error())
	}
	files, err := deployed.Files()
	if err != nil {
		return nil, fmt.Errorf("%w: pass --repo with the address of the repository that has %s %s%s", err, deployed.ChartName(), deployed.ChartVersion, strings.Join(tried, ""))
	}
	h.result.Report.note(r.Namespace+"/"+r.ReleaseName, "its chart was found in no repository%s", strings.Join(tried, ""))
	return files, nil
}
