package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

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
	records, err := readRecords(ctx, client, o)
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
	h.result = &Import{stages: []*stage{h.stage}, files: map[string][]byte{}}
	keys := slices.SortedFunc(maps.Keys(records), func(a, b releaseKey) int {
		return cmp.Or(strings.Compare(a.namespace, b.namespace), strings.Compare(a.name, b.name))
	})
	ids := idsFor(keys)
	for _, key := range keys {
		o.Progress("importing " + key.place())
		if err := h.add(ctx, ids[key], key, records[key]); err != nil {
			h.result.Report.problem(key.place(), "not imported: %v", err)
		}
	}
	return h.result, context.Cause(ctx)
}

func (k releaseKey) place() string { return k.namespace + "/" + k.name }

// readRecords returns the Secrets of each installed release's revisions, but for those that a later one has replaced.
func readRecords(ctx context.Context, client *kube.Client, o HelmOptions) (map[releaseKey][]map[string]any, error) {
	secrets, err := client.List(ctx, kube.Secrets.In(o.Namespace), "owner=helm,status notin (superseded,uninstalled)", kube.Whole)
	if err != nil {
		return nil, fmt.Errorf("reading Helm's records: %w", err)
	}
	records, found := map[releaseKey][]map[string]any{}, map[string]bool{}
	for _, secret := range secrets {
		key := releaseKey{namespace: secret.GetNamespace(), name: secret.GetLabels()["name"]}
		if len(o.Releases) == 0 || slices.Contains(o.Releases, key.name) {
			records[key], found[key.name] = append(records[key], secret.Object), true
		}
	}
	where := "in the namespace " + o.Namespace
	if o.Namespace == "" {
		where = "in any namespace"
	}
	if n := slices.IndexFunc(o.Releases, func(name string) bool { return !found[name] }); n >= 0 {
		return nil, fmt.Errorf("there is no Helm release %q %s", o.Releases[n], where)
	}
	if len(records) == 0 {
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
	cluster      chart.Environment
	repositories []string
	fetcher      fetch.Fetcher
}

func (h helmImport) add(ctx context.Context, id string, key releaseKey, records []map[string]any) error {
	recorded, err := chart.ReadHelmRelease(records)
	if err != nil {
		return err
	}
	deployed := recorded.Deployed
	if deployed == nil {
		return fmt.Errorf("its latest revision, %d, is not deployed: finish it or roll it back with Helm first", recorded.Revision)
	}
	r := &release{id: id, chartFields: chartFields{ReleaseName: key.name, Namespace: key.namespace}}
	files, err := h.findChart(ctx, deployed, r)
	if err != nil {
		return err
	}
	env := h.cluster
	env.Namespace, env.Revision, env.IsUpgrade = key.namespace, recorded.Revision, recorded.Revision > 1
	renderer := renderer{chart: &schema.Chart{Files: files, ReleaseName: key.name, Hooks: true}, env: env, deployed: deployed}
	values := withIntegers(deployed.Values)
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
		report.note(key.place(), "no repository has its chart, so that was saved from Helm's record to %s", r.Chart)
		for _, file := range files {
			h.result.files[path.Join(r.Chart, file.Name)] = file.Data
		}
	}
	names := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(credentials)) {
		names[path] = h.stage.addSecret(id, path, credentials[path])
	}
	r.values, r.Values = splitSecrets(values, "", names)
	h.stage.releases = append(h.stage.releases, r)
	return nil
}

// findChart takes the first repository whose chart is the recorded one, and else the record's own copy. It sets the release's source.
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
	r.Chart = "./charts/" + r.id
	return files, nil
}
