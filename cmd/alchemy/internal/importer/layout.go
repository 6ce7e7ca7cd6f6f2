package importer

import (
	"bytes"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alchemy/alchemy/internal/k8s/fields"
)

const stackFile = "alchemy.yaml"

// overrides is the top level of a stack, or one of its stages.
type overrides struct {
	Cluster   connection              `yaml:"cluster,omitempty"`
	Secrets   []string                `yaml:"secrets,omitempty,flow"`
	Resources map[string]*chartFields `yaml:"resources,omitempty"`
}

// stageEntry is false, for the default stage of a stack that has none, or else a stage's overrides.
type stageEntry struct{ *overrides }

func (e stageEntry) MarshalYAML() (any, error) {
	if e.overrides == nil {
		return false, nil
	}
	return e.overrides, nil
}

// layout returns the stack's files by their paths. What all stages share is written once. secretFiles are by stage.
func (i *Import) layout(name string, secretFiles map[string]string) (files map[string][]byte, err error) {
	var document struct {
		Name      string `yaml:"name"`
		overrides `yaml:",inline"`
		Stages    map[string]stageEntry `yaml:"stages,omitempty"`
	}
	document.Name, document.Resources, document.Stages = name, map[string]*chartFields{}, map[string]stageEntry{defaultStage: {}}
	for _, s := range i.stages {
		own := &overrides{Cluster: connection{s.context}, Resources: map[string]*chartFields{}}
		if file := secretFiles[s.name]; file != "" {
			own.Secrets = []string{file}
		}
		document.Stages[s.name] = stageEntry{own}
	}
	valuesFiles := map[string]map[string]any{}
	for _, id := range i.ids() {
		var stages []*stage
		var releases []*release
		for _, s := range i.stages {
			if n := slices.IndexFunc(s.releases, func(r *release) bool { return r.id == id }); n >= 0 {
				stages, releases = append(stages, s), append(releases, s.releases[n])
			} else {
				document.Stages[s.name].Resources[id] = &chartFields{Enabled: new(false)}
			}
		}
		each := withValuesFiles(stages, releases, valuesFiles)
		document.Resources[id] = takeShared(each)
		for n, s := range stages {
			if !reflect.ValueOf(*each[n]).IsZero() {
				document.Stages[s.name].Resources[id] = each[n]
			}
		}
	}
	if only := document.Stages[defaultStage]; len(document.Stages) == 1 {
		document.Cluster, document.Secrets, document.Stages = only.Cluster, only.Secrets, nil
	}
	files = maps.Clone(i.files)
	for name, values := range valuesFiles {
		if files[name], err = encode(valueMap(values)); err != nil {
			return nil, err
		}
	}
	files[stackFile], err = encode(document)
	return files, err
}

func (i *Import) ids() (ids []string) {
	for _, s := range i.stages {
		for _, r := range s.releases {
			ids = appendNew(ids, r.id)
		}
	}
	slices.Sort(ids)
	return ids
}

// withValuesFiles returns one resource's fields in each stage, and adds the values files that they name to files.
func withValuesFiles(stages []*stage, releases []*release, files map[string]map[string]any) (each []*chartFields) {
	var values []map[string]any
	for _, r := range releases {
		values = append(values, r.values)
	}
	shared, rests := splitShared(values)
	for n, r := range releases {
		written := r.chartFields
		if written.Kind = "HelmChart"; written.ReleaseName == r.id {
			written.ReleaseName = ""
		}
		add := func(name string, values map[string]any) {
			files[name], written.ValuesFiles = values, append(written.ValuesFiles, name)
		}
		add(path.Join("values", r.id+".yaml"), shared)
		if len(rests[n]) > 0 {
			add(path.Join("values", stages[n].name, r.id+".yaml"), rests[n])
		}
		written.ValuesFiles = append(written.ValuesFiles, r.encrypted...)
		if len(written.Values) == 0 {
			written.Values = nil
		}
		each = append(each, &written)
	}
	return each
}

// takeShared moves the fields that are the same in every stage out of them.
func takeShared(each []*chartFields) *chartFields {
	shared := new(chartFields)
	for n := range reflect.TypeFor[chartFields]().NumField() {
		of := func(f *chartFields) reflect.Value { return reflect.ValueOf(f).Elem().Field(n) }
		if slices.ContainsFunc(each, func(f *chartFields) bool { return !reflect.DeepEqual(of(f).Interface(), of(each[0]).Interface()) }) {
			continue
		}
		of(shared).Set(of(each[0]))
		for _, f := range each {
			of(f).SetZero()
		}
	}
	return shared
}

// valueMap is written so that it reads back the same. The YAML library leaves a key of << as a merge, and breaks lines that start with a tab.
type valueMap map[string]any

func (m valueMap) MarshalYAML() (any, error) {
	return mapKeys(fields.MapValues(map[string]any(m), quoteIfNeeded), func(key string) any { return quoteIfNeeded(key) }), nil
}

type quoted string

func (q quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(q)}, nil
}

func quoteIfNeeded(leaf any) any {
	if text, _ := leaf.(string); text == "<<" || strings.TrimLeft(text, " \t\n") != text {
		return quoted(text)
	}
	return leaf
}

func encode[T any](document T) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(document)
	return text.Bytes(), err
}
