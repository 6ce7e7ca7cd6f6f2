package chart

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/schema"
)

// ChartName is the name in the recorded Chart.yaml.
func (d *Deployed) ChartName() string { return d.release.Chart.Name() }

// IsOf reports whether a chart has the recorded templates. Two repositories may use one name and version for different charts.
func (d *Deployed) IsOf(files []schema.File) bool {
	return !slices.ContainsFunc(d.release.Chart.Templates, func(template *helmchart.File) bool {
		return !slices.ContainsFunc(files, func(f schema.File) bool { return f.Name == template.Name && bytes.Equal(f.Data, template.Data) })
	})
}

// Files returns the chart as Helm recorded it.
func (d *Deployed) Files() (files []schema.File, err error) {
	recorded := d.release.Chart
	if len(recorded.Metadata.Dependencies) > 0 {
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
