package importer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/fetch"
)

// HelmfileOptions say which helmfile to import, and where its stack goes.
type HelmfileOptions struct {
	Path, Dir string
	// Empty Environments means all that the helmfile declares.
	Environments []string
	Progress     func(string)
}

// declared is a release that one environment installs.
type declared struct {
	helmfileRelease
	// embedded has the content of its values files.
	embedded    helmfileRelease
	state       *helmfileState
	environment string
}

// FromHelmfile imports a helmfile, with a stage for each environment.
func FromHelmfile(ctx context.Context, o HelmfileOptions) (*Import, error) {
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, err
	}
	environments := slices.Clone(o.Environments)
	if len(environments) == 0 {
		if environments, err = declaredEnvironments(o.Path, map[string]bool{}); err != nil {
			return nil, err
		}
	}
	if len(environments) == 0 {
		environments = []string{defaultStage}
	}
	h := helmfileImport{result: &Import{files: map[string][]byte{}}, dir: dir}
	releases := map[string][]declared{}
	for n := 0; n < len(environments); n++ {
		name := environments[n]
		o.Progress("evaluating the environment " + name)
		var further []string
		if releases[name], further, err = h.evaluate(ctx, o.Path, name); err != nil {
			return nil, err
		}
		for _, name := range further {
			if len(o.Environments) == 0 {
				environments = appendNew(environments, name)
			}
		}
	}
	h.ids = helmfileIDs(environments, releases)
	for _, name := range environments {
		h.addStage(name, releases[name])
	}
	if len(h.result.ids())+len(h.result.Report.Problems) == 0 {
		return nil, fmt.Errorf("%s installs no release", o.Path)
	}
	return h.result, nil
}

type helmfileImport struct {
	result *Import
	// dir is the stack's folder.
	dir string
	// ids are by environment.
	ids map[string]map[releaseKey]string
}

// evaluate returns the releases that an environment installs, and the names of all the environments that it saw.
func (h helmfileImport) evaluate(ctx context.Context, path, environment string) (releases []declared, environments []string, err error) {
	states, err := build(ctx, path, environment, false)
	if err != nil {
		return nil, nil, err
	}
	embedded, err := build(ctx, path, environment, true)
	if err != nil {
		return nil, nil, err
	}
	if !slices.EqualFunc(states, embedded, func(a, b *helmfileState) bool { return len(a.Releases) == len(b.Releases) }) {
		return nil, nil, fmt.Errorf("%s has other releases each time that it is evaluated", path)
	}
	for n, state := range states {
		environments = append(environments, slices.Sorted(maps.Keys(state.Environments))...)
		h.reportOthers(shown(state.file)+": ", state.Other)
		h.reportOthers(shown(state.file)+": helmDefaults.", state.HelmDefaults.Other)
		for i, r := range state.Releases {
			isOn := r.Condition == "" || r.Condition == "true" || object.At(state.RenderedValues, strings.Split(r.Condition, ".")...) == true
			if isOn && (r.Installed == nil || *r.Installed) {
				releases = append(releases, declared{r, embedded[n].Releases[i], state, environment})
			}
		}
	}
	return releases, environments, nil
}

func (d declared) key() releaseKey {
	s := d.state
	return releaseKey{
		context:   cmp.Or(s.KubeContext, d.settings.KubeContext, s.Environments[d.environment].KubeContext, s.HelmDefaults.KubeContext),
		namespace: cmp.Or(s.Namespace, d.Namespace, "default"), name: d.Name,
	}
}

func (d declared) place() string { return fmt.Sprintf("%s: releases[%s]", shown(d.state.file), d.Name) }

// helmfileIDs gives a release the same id in every environment, even if its namespace or its cluster differs between them.
func helmfileIDs(environments []string, releases map[string][]declared) map[string]map[releaseKey]string {
	ambiguous := map[string]bool{}
	for _, all := range releases {
		for n, d := range all {
			ambiguous[d.Name] = ambiguous[d.Name] || slices.ContainsFunc(all[:n], func(other declared) bool { return other.Name == d.Name })
		}
	}
	across := func(d declared) releaseKey {
		if ambiguous[d.Name] {
			return d.key()
		}
		return releaseKey{namespace: "release", name: d.Name}
	}
	var keys []releaseKey
	for _, environment := range environments {
		for _, d := range releases[environment] {
			keys = appendNew(keys, across(d))
		}
	}
	ids, byEnvironment := idsFor(keys), map[string]map[releaseKey]string{}
	for environment, all := range releases {
		byEnvironment[environment] = map[releaseKey]string{}
		for _, d := range all {
			byEnvironment[environment][d.key()] = ids[across(d)]
		}
	}
	return byEnvironment
}

func (h helmfileImport) addStage(environment string, releases []declared) {
	isTaken := func(name string) bool {
		return slices.ContainsFunc(h.result.stages, func(s *stage) bool { return s.name == name })
	}
	s := &stage{name: unused(label(environment), "-", isTaken), secrets: map[string]string{}}
	if len(releases) > 0 {
		s.context = releases[0].key().context
	}
	h.result.stages = append(h.result.stages, s)
	outside := newOutsideValues(releases)
	var imported []declared
	for _, d := range releases {
		r, err := h.convert(d, s, outside)
		if err != nil {
			h.result.Report.problem(d.place(), "not imported: %v", err)
			continue
		}
		s.releases, imported = append(s.releases, r), append(imported, d)
	}
	for n, d := range imported {
		// helmfile prints a need as [[CONTEXT/]NAMESPACE/]NAME. One that is not installed here orders nothing.
		for i, other := range imported {
			key := other.key()
			spellings := []string{key.name, key.place(), key.context + "/" + key.place(), key.context + "//" + key.name}
			if i != n && slices.ContainsFunc(d.Needs, func(need string) bool { return slices.Contains(spellings, need) }) {
				s.releases[n].DependsOn = append(s.releases[n].DependsOn, s.releases[i].id)
			}
		}
	}
}

func (h helmfileImport) convert(d declared, s *stage, outside outsideValues) (*release, error) {
	key, defaults, report := d.key(), d.state.HelmDefaults, &h.result.Report
	r := &release{id: h.ids[d.environment][key], chartFields: chartFields{ReleaseName: d.Name, Namespace: key.namespace, Version: d.Version}}
	if err := h.setChart(d, r); err != nil {
		return nil, err
	}
	if key.context != s.context {
		r.Cluster.Context = key.context
	}
	isSet := func(own, byDefault *bool) bool { return *cmp.Or(own, byDefault, new(false)) }
	r.Wait, r.CreateNamespace = isSet(d.settings.Wait, defaults.Wait), isSet(d.settings.CreateNamespace, defaults.CreateNamespace)
	if isSet(d.settings.SkipCRDs, defaults.SkipCRDs) {
		r.IncludeCRDs = new(false)
	}
	if cmp.Or(d.settings.CreateNamespace, defaults.CreateNamespace) == nil && key.namespace != "default" {
		report.note("namespace "+key.namespace, "helmfile creates it by default, and the stack does not. For a new cluster, set `createNamespace: true` on one of its charts")
	}
	if cmp.Or(d.state.Namespace, d.Namespace) == "" {
		report.note(d.place(), "it names no namespace, so the stack says `default`. Change that if your kubeconfig has another")
	}
	h.reportOthers(d.place()+".", d.settings.Other)
	return r, h.setValues(d, r, s, outside)
}

func (h helmfileImport) setChart(d declared, r *release) error {
	alias, name, _ := strings.Cut(d.Chart, "/")
	repository := slices.IndexFunc(d.state.Repositories, func(repository helmfileRepository) bool { return repository.Name == alias })
	info, missing := os.Stat(d.state.path(d.Chart))
	switch {
	case strings.HasPrefix(d.Chart, "oci://"):
		r.Chart = fetch.WithoutCredentials(d.Chart)
	case repository >= 0:
		found := d.state.Repositories[repository]
		r.Chart, r.Repo = name, fetch.WithoutCredentials(found.URL)
		if found.OCI {
			r.Chart, r.Repo = "oci://"+strings.TrimPrefix(strings.TrimRight(r.Repo, "/"), "oci://")+"/"+name, ""
		}
		if found.Username != "" {
			h.result.Report.note("repository "+alias, "its password is not imported: log in with `helm repo add` or `helm registry login`")
		}
	case missing == nil:
		if _, err := os.Stat(d.state.path(d.Chart + "/Chart.yaml")); err != nil && info.IsDir() {
			return fmt.Errorf("%s is not a chart: add it as a ManifestSet", d.Chart)
		}
		r.Chart, r.Version = "./"+h.relative(d.state.path(d.Chart)), ""
		r.Chart = strings.Replace(r.Chart, "./../", "../", 1)
	case strings.Contains(d.Chart, "://") || name == "" || strings.HasPrefix(alias, "."):
		return fmt.Errorf("the chart %s is neither on the disk nor in a repository: add it by hand, with `git` or as a file", fetch.Redact(d.Chart))
	default:
		r.Chart, r.Repo = name, alias // from `helm repo add`
	}
	return nil
}

// relative is a file's path as the stack writes it.
func (h helmfileImport) relative(path string) string {
	if relative, err := filepath.Rel(h.dir, path); err == nil {
		return filepath.ToSlash(relative)
	}
	return path
}

// shown is a file's path from the working folder.
func shown(path string) string {
	dir, _ := os.Getwd() // with none, the path stays absolute
	return helmfileImport{dir: dir}.relative(path)
}

// settled are the fields that are imported, that helmfile has evaluated, or that concern only helmfile's own work.
var settled = strings.Fields(`name namespace chart chartPath directory version condition installed needs values secrets set setString
	valuesPathPrefix valuesTemplate setTemplate installedTemplate conditionTemplate waitTemplate inherit defaultInherit templates helmfiles
	filepath helmBinary kustomizeBinary lockFilePath labels commonLabels description missingFileHandler missingFileHandlerConfig
	skipDeps skipRefresh historyMax waitRetries waitForJobs disableValidation disableValidationOnInstall disableOpenAPIValidation
	diffArgs suppressDiff suppressOutputLineRegex disableAutoDetectedKubeVersionForDiff takeOwnership forceConflicts serverSide`)

// flagFor has the fields that are flags of `alchemy apply`.
var flagFor = map[string]string{"timeout": "--timeout", "atomic": "--rollback-on-failure", "rollbackOnFailure": "--rollback-on-failure", "cleanupOnFail": "--rollback-on-failure"}

// reportOthers lists every field that is set and has no equivalent, including those of a newer helmfile.
func (h helmfileImport) reportOthers(prefix string, others map[string]yaml.Node) {
	for _, name := range slices.Sorted(maps.Keys(others)) {
		switch node := others[name]; {
		case slices.Contains(settled, name) || len(node.Content) == 0 && slices.Contains([]string{"", "0", "false", "null"}, node.Value):
		case flagFor[name] != "":
			h.result.Report.note(prefix+name, "pass %s to `alchemy apply`", flagFor[name])
		default:
			h.result.Report.problem(prefix+name, "it has no equivalent, and was left out")
		}
	}
}
