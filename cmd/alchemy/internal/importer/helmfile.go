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

// declared is a release as one environment has it.
type declared struct {
	helmfileRelease
	// embedded has the content of its values files.
	embedded    helmfileRelease
	state       *helmfileState
	environment string
	// repositories are those of all the files, since helmfile adds them to one list.
	repositories []helmfileRepository
	isOn         bool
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
	if len(o.Environments) == 0 && !slices.Contains(environments, defaultStage) {
		h.result.Report.note("environment default", "it is not declared, so it has no stage. If you use it, name it and the others with --environment")
	}
	h.ids = helmfileIDs(environments, releases)
	installed := map[string]bool{}
	for _, name := range environments {
		h.escaper = append(h.escaper, escaperFor(h.ids[name])...)
		for _, d := range releases[name] {
			installed[h.id(d)] = installed[h.id(d)] || d.isOn
		}
	}
	for _, name := range environments {
		// A release that another environment installs is written from there.
		h.addStage(ctx, name, slices.DeleteFunc(releases[name], func(d declared) bool { return !d.isOn && installed[h.id(d)] }))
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
	ids     map[string]map[releaseKey]string
	escaper escaper
}

func (h helmfileImport) id(d declared) string { return h.ids[d.environment][d.key()] }

// evaluate returns the releases of an environment, and the names of all the environments that it saw.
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
	var repositories []helmfileRepository
	var ordered []string
	for _, state := range states {
		if repositories = append(repositories, state.Repositories...); len(state.Releases) > 0 {
			ordered = append(ordered, shown(state.file))
		}
	}
	if len(ordered) > 1 {
		h.result.Report.note(path, "the stack does not keep the order of the files %s. Add `dependsOn` where one release needs another", strings.Join(ordered, ", "))
	}
	for n, state := range states {
		environments = append(environments, slices.Sorted(maps.Keys(state.Environments))...)
		h.reportOthers(shown(state.file)+": ", state.Other)
		h.reportOthers(shown(state.file)+": helmDefaults.", state.HelmDefaults.Other)
		for i, r := range state.Releases {
			isOn := r.Condition == "" || r.Condition == "true" || object.At(state.RenderedValues, strings.Split(r.Condition, ".")...) == true
			releases = append(releases, declared{
				helmfileRelease: r, embedded: embedded[n].Releases[i], state: state, environment: environment,
				repositories: slices.Concat(state.Repositories, repositories), isOn: isOn && (r.Installed == nil || *r.Installed),
			})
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
			ambiguous[d.Name] = ambiguous[d.Name] || slices.ContainsFunc(all[:n], func(other declared) bool { return other.Name == d.Name && other.key() != d.key() })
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

func (h helmfileImport) addStage(ctx context.Context, environment string, releases []declared) {
	isTaken := func(name string) bool {
		return slices.ContainsFunc(h.result.stages, func(s *stage) bool { return s.name == name })
	}
	s := &stage{name: unused(label(environment), "-", isTaken), secrets: map[string]string{}}
	// A resource can name another context than its stage's, but cannot go back to the current one.
	if len(releases) > 0 && !slices.ContainsFunc(releases, func(d declared) bool { return d.key().context == "" }) {
		s.context = releases[0].key().context
	}
	h.result.stages = append(h.result.stages, s)
	outside := newOutsideValues(ctx, releases)
	var imported []declared
	for _, d := range releases {
		convert := h.convert
		if !d.isOn {
			convert = h.convertDisabled
		}
		if r, err := convert(d, s, outside); err != nil {
			h.result.Report.problem(d.place(), "not imported: %v", err)
		} else if r != nil {
			s.releases, imported = append(s.releases, r), append(imported, d)
		}
	}
	outside.noteVariables(&h.result.Report)
	for n, d := range imported {
		// helmfile prints a need as [[CONTEXT/]NAMESPACE/]NAME. One that is not installed here orders nothing.
		for i, other := range imported {
			key := other.key()
			spellings := []string{key.name, key.place(), key.context + "/" + key.place(), key.context + "//" + key.name}
			if i != n && other.isOn && slices.ContainsFunc(d.Needs, func(need string) bool { return slices.Contains(spellings, need) }) {
				s.releases[n].DependsOn = append(s.releases[n].DependsOn, s.releases[i].id)
			}
		}
	}
}

// convertDisabled leaves out a release that it cannot write whole. That changes no object, so it is no problem.
func (h helmfileImport) convertDisabled(d declared, s *stage, outside *outsideValues) (*release, error) {
	trial, scratch := h, &stage{context: s.context, secrets: map[string]string{}}
	trial.result = &Import{}
	r, err := trial.convert(d, scratch, outside)
	if err != nil || len(trial.result.Report.Problems)+len(scratch.secrets) > 0 {
		h.result.Report.note(d.place(), "no environment installs it, and it cannot be imported exactly, so it was left out")
		return nil, nil
	}
	r.Enabled = new(false)
	return r, nil
}

func (h helmfileImport) convert(d declared, s *stage, outside *outsideValues) (*release, error) {
	key, defaults, report := d.key(), d.state.HelmDefaults, &h.result.Report
	r := &release{id: h.id(d), chartFields: chartFields{ReleaseName: d.Name, Namespace: key.namespace, Version: d.Version}}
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
	for name := range d.Labels {
		if !slices.Contains([]string{"name", "namespace", "chart"}, name) { // helmfile adds these
			report.note(shown(d.state.file)+": labels", "they were left out. Pick resources by id with --only, in place of --selector")
		}
	}
	h.reportOthers(d.place()+".", d.settings.Other)
	return r, h.setValues(d, r, s, outside)
}

func (h helmfileImport) setChart(d declared, r *release) error {
	alias, name, _ := strings.Cut(d.Chart, "/")
	repository := slices.IndexFunc(d.repositories, func(repository helmfileRepository) bool { return repository.Name == alias })
	info, missing := os.Stat(d.state.path(d.Chart))
	switch {
	case strings.HasPrefix(d.Chart, "oci://"):
		r.Chart = fetch.WithoutCredentials(d.Chart)
	case repository >= 0 && missing != nil:
		found := d.repositories[repository]
		r.Chart, r.Repo = name, fetch.WithoutCredentials(found.URL)
		if found.OCI {
			r.Chart, r.Repo = "oci://"+strings.TrimPrefix(strings.TrimRight(r.Repo, "/"), "oci://")+"/"+name, ""
		}
		leftOut := slices.Sorted(maps.Keys(found.Other))
		if fetch.WithoutCredentials(found.URL) != found.URL {
			leftOut = append(leftOut, "the password in url")
		}
		if len(leftOut) > 0 {
			h.result.Report.note("repository "+alias, "these were left out, so give them to `helm repo add` or `helm registry login`: %s", strings.Join(leftOut, ", "))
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
		case slices.Contains([]string{"jsonPatches", "strategicMergePatches", "transformers"}, name):
			h.result.Report.problem(prefix+name, "it was left out: write it as `patches`")
		default:
			h.result.Report.problem(prefix+name, "it has no equivalent, and was left out")
		}
	}
}
