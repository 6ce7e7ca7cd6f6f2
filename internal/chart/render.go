// Package chart loads Helm charts and renders them with the Helm library.
package chart

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/alchemy/alchemy/internal/manifest"
	"github.com/alchemy/alchemy/schema"
)

// Release is a rendered chart. Its text may quote values, so it needs masking.
type Release struct {
	// Objects has the CRDs of the crds folders first, and the hooks of both install and upgrade.
	Objects  []Object
	Notes    string
	Warnings []string
	// DeleteHooks has "Kind name" of each hook that Helm would run at uninstall.
	DeleteHooks []string
}

// Object is one object of a release, with its namespace as rendered. Its Source names the template.
type Object struct {
	schema.Object
	Hook *Hook
}

// Render renders c with values in place of c.Values, and lays its patches over
// the result. It changes neither, never logs, and is safe to call in parallel.
func Render(c *schema.Chart, values map[string]any, env Environment) (*Release, error) {
	if err := chartutil.ValidateReleaseName(c.ReleaseName); err != nil {
		return nil, fmt.Errorf("the release name %q must be at most 53 lower-case letters, digits, '-' or '.': set releaseName", c.ReleaseName)
	}
	chart, scope, warnings, err := prepare(c, values, env)
	if err != nil {
		return nil, err
	}
	var crds []manifest.Document
	var crdsErr error
	var background sync.WaitGroup
	defer background.Wait()
	if c.IncludeCRDs {
		background.Go(func() { crds, crdsErr = crdDocuments(chart) })
	}
	unchecked, err := checkValues(chart, scope["Values"].(chartutil.Values), unfilledIn(c))
	if err != nil {
		return nil, err
	}
	rendered, err := env.execute(chart, scope)
	if err != nil {
		return nil, err
	}
	templates, err := templateDocuments(rendered)
	background.Wait()
	if err := errors.Join(crdsErr, err); err != nil {
		return nil, err
	}
	release := &Release{Notes: rendered[path.Join(chart.Name(), "templates", notesFile)], Warnings: append(warnings, unchecked...)}
	if err := release.fill(c, append(crds, templates...)); err != nil {
		return nil, err
	}
	slices.Sort(release.Warnings)
	release.Warnings = slices.Compact(release.Warnings)
	return release, nil
}

// prepare returns the chart with only its enabled dependencies, and what its templates see as ".".
func prepare(c *schema.Chart, values map[string]any, env Environment) (chart *helmchart.Chart, scope chartutil.Values, warnings []string, err error) {
	defaults, err := defaultValues(c.Files)
	if err != nil {
		return nil, nil, nil, err
	}
	values = helmValues(values)
	// No release is recorded, so the revision never moves, and a template that shows it stays the same.
	options := chartutil.ReleaseOptions{Name: c.ReleaseName, Namespace: env.Namespace, Revision: 1, IsInstall: !env.IsUpgrade, IsUpgrade: env.IsUpgrade}
	warnings, err = callHelm(func() error {
		if chart, err = assemble(c.Files, func(name string) bool { return name != chartutil.ValuesfileName }); err != nil {
			return err
		}
		if chart.Metadata.Type == "library" {
			return fmt.Errorf("%s is a library chart, which cannot be installed", chart.Name())
		}
		chart.Values = defaults
		capabilities, err := env.capabilities(chart)
		if err != nil {
			return err
		}
		if err := chartutil.ProcessDependenciesWithMerge(chart, values); err != nil {
			return err
		}
		// Helm's own check of the schema would go to the network.
		scope, err = chartutil.ToRenderValuesWithSchemaValidation(chart, values, options, capabilities, true)
		return err
	})
	return chart, scope, warnings, err
}

// defaultValues reads the chart's values.yaml within the limits, and outside callHelm's lock.
func defaultValues(files []schema.File) (map[string]any, error) {
	i := slices.IndexFunc(files, func(f schema.File) bool { return f.Name == chartutil.ValuesfileName })
	if i < 0 {
		return nil, nil
	}
	var values map[string]any
	documents, err := manifest.Documents(files[i].Name, files[i].Data)
	if err == nil {
		values, err = firstValues(documents)
	}
	if err != nil {
		return nil, inChart("the chart's ", err)
	}
	return helmValues(values), nil
}

// inChart keeps only the text of a fault, since a position in a chart is no path on the user's disk.
func inChart(prefix string, err error) error { return errors.New(prefix + err.Error()) }
