package chart

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/schema"
)

// ChartName is the name in the recorded Chart.yaml.
func (d *Deployed) ChartName() string { return d.release.Chart.Name() }

// Namespace is where the release's objects went. Flux can keep the record in another.
func (d *Deployed) Namespace() string { return d.release.Namespace }

// Defaults are the chart's own values as Helm used them. After `helm upgrade --reuse-values`, they are the previous chart's.
func (d *Deployed) Defaults() map[string]any { return d.release.Chart.Values }

// HasValues reports whether values say what Helm's did. They may repeat a default, and have a number as text, as a secret is.
func (d *Deployed) HasValues(values map[string]any) bool {
	asText := func(values map[string]any) any {
		return fields.MapValues(merge(d.Defaults(), helmValues(values)), func(leaf any) any {
			if number, isNumber := leaf.(float64); isNumber {
				return strconv.FormatFloat(number, 'f', -1, 64)
			}
			return leaf
		})
	}
	return reflect.DeepEqual(asText(values), asText(d.Values))
}

// IsOf reports whether a chart has the recorded templates. Two repositories may use one name and version for different charts.
func (d *Deployed) IsOf(files []schema.File) bool {
	return !slices.ContainsFunc(d.release.Chart.Templates, func(template *helmchart.File) bool {
		return !slices.ContainsFunc(files, func(f schema.File) bool { return f.Name == template.Name && bytes.Equal(f.Data, template.Data) })
	})
}

// Files returns the chart as Helm recorded it.
func (d *Deployed) Files() (files []schema.File, err error) {
	recorded := d.release.Chart
	// A chart need not declare what it has in its charts folder.
	if len(recorded.Metadata.Dependencies) > 0 || strings.Contains(d.release.Manifest, "# Source: "+recorded.Name()+"/charts/") {
		return nil, errors.New("its chart has subcharts, which Helm does not record")
	}
	metadata, err := yaml.Marshal(recorded.Metadata)
	if err != nil {
		return nil, err
	}
	values, err := yaml.Marshal(recorded.Values)
	if err != nil {
		return nil, err
	}
	files = []schema.File{{Name: chartutil.ChartfileName, Data: metadata}, {Name: chartutil.ValuesfileName, Data: values}}
	if len(recorded.Schema) > 0 {
		files = append(files, schema.File{Name: chartutil.SchemafileName, Data: recorded.Schema})
	}
	for _, file := range slices.Concat(recorded.Templates, recorded.Files) {
		if !filepath.IsLocal(file.Name) {
			return nil, fmt.Errorf("its recorded chart has a file outside the chart, %q", file.Name)
		}
		files = append(files, schema.File{Name: file.Name, Data: file.Data})
	}
	return files, nil
}
