package chart

import (
	"cmp"

	helmchart "helm.sh/helm/v3/pkg/chart"

	"github.com/alchemy/alchemy/schema"
)

// Outline is what can be told of a chart's values without a render.
type Outline struct {
	// Templates has the text of every template and values.yaml, the dependencies' too.
	Templates []string
	// Defaults has each dependency's under its name.
	Defaults map[string]any
}

// OutlineOf takes the files that Load returned.
func OutlineOf(files []schema.File) (outline Outline, err error) {
	var visit func(c *helmchart.Chart) map[string]any
	visit = func(c *helmchart.Chart) map[string]any {
		for _, template := range c.Templates {
			outline.Templates = append(outline.Templates, string(template.Data))
		}
		for _, file := range c.Raw {
			if file.Name == "values.yaml" {
				outline.Templates = append(outline.Templates, string(file.Data))
			}
		}
		below := map[string]any{}
		for _, dependency := range c.Dependencies() {
			defaults := visit(dependency)
			below[dependency.Name()] = defaults
			for _, d := range c.Metadata.Dependencies {
				if d != nil && d.Name == dependency.Name() {
					delete(below, d.Name)
					below[cmp.Or(d.Alias, d.Name)] = defaults
				}
			}
		}
		return merge(below, c.Values)
	}
	_, err = callHelm(func() error {
		whole, err := assemble(files, func(string) bool { return true })
		if err == nil {
			outline.Defaults = visit(whole)
		}
		return err
	})
	return outline, err
}
