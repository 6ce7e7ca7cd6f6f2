package chart

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Edit may replace the values of a values file's documents before they are merged.
type Edit func(path string, data []byte, documents []manifest.Document) error

// Values merges the files, then the inline values, as Helm merges its -f flags.
// A null stays, so that it removes the chart's default in the render. edit may be nil.
func Values(files []string, inline map[string]any, edit Edit) (map[string]any, error) {
	merged := map[string]any{}
	var diags []error
	for _, file := range files {
		values, err := readValues(file, edit)
		merged, diags = merge(merged, values), append(diags, err)
	}
	if err := errors.Join(diags...); err != nil {
		return nil, err
	}
	return merge(merged, inline), nil
}

// SetValue changes values as Helm's --set does, or its --set-string.
func SetValue(values map[string]any, assignment string, asString bool) error {
	if asString {
		return strvals.ParseIntoString(assignment, values)
	}
	return strvals.ParseInto(assignment, values)
}

func readValues(file string, edit Edit) (map[string]any, error) {
	data, err := userfile.Read(file)
	if err != nil {
		return nil, err
	}
	return parseValues(file, data, edit)
}

// parseValues merges a file's documents in order, as Helm 4 does.
func parseValues(name string, data []byte, edit Edit) (map[string]any, error) {
	documents, err := manifest.Documents(name, data)
	if err == nil && edit != nil {
		err = edit(name, data, documents)
	}
	if err != nil {
		return nil, err
	}
	merged := map[string]any{}
	for _, document := range documents {
		values, ok := document.Value.(map[string]any)
		if !ok {
			return nil, &manifest.Error{Position: document.Source, Err: errors.New("values must be a map of names to values")}
		}
		merged = merge(merged, values)
	}
	return merged, nil
}

// defaultValues reads the values.yaml among a chart's files.
func defaultValues(files []schema.File) (map[string]any, error) {
	i := slices.IndexFunc(files, func(f schema.File) bool { return f.Name == chartutil.ValuesfileName })
	if i < 0 {
		return nil, nil
	}
	values, err := parseValues(files[i].Name, files[i].Data, nil)
	if err != nil {
		return nil, inChart("the chart's ", err)
	}
	return helmValues(values), nil
}

// mergeDependencyDefaults reads again each dependency's values.yaml that may have more documents than the one that Helm 3 read.
func mergeDependencyDefaults(chart *helmchart.Chart) error {
	for _, dependency := range chart.Dependencies() {
		for _, file := range dependency.Raw {
			if file.Name != chartutil.ValuesfileName || !bytes.Contains(file.Data, []byte("\n---")) {
				continue
			}
			values, err := parseValues(dependency.Name()+"/"+file.Name, file.Data, nil)
			if err != nil {
				return inChart("", err)
			}
			dependency.Values = helmValues(values)
		}
		if err := mergeDependencyDefaults(dependency); err != nil {
			return err
		}
	}
	return nil
}

// merge changes neither of its arguments.
func merge(base, over map[string]any) map[string]any {
	merged := make(map[string]any, len(base)+len(over))
	maps.Copy(merged, base)
	for name, value := range over {
		below, wasMap := merged[name].(map[string]any)
		if above, isMap := value.(map[string]any); wasMap && isMap {
			value = merge(below, above)
		}
		merged[name] = value
	}
	return merged
}

// helmValues is a deep copy in which every number is a float64, as when Helm reads a values file. It leaves the integers alone.
func helmValues(values map[string]any, integers ...int64) map[string]any {
	copied := make(map[string]any, len(values))
	for name, value := range values {
		copied[name] = helmValue(value, integers...)
	}
	return copied
}

func helmValue(value any, integers ...int64) any {
	switch v := value.(type) {
	case map[string]any:
		return helmValues(v, integers...)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = helmValue(item, integers...)
		}
		return items
	case int64:
		if !slices.Contains(integers, v) {
			return float64(v)
		}
	}
	return value
}
