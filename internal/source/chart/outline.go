package chart

import (
	"cmp"
	"regexp"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"

	"github.com/alchemy/alchemy/schema"
)

// Outline is what can be told of a chart's values without a render.
type Outline struct {
	// Templates has the text of every template and values.yaml, the dependencies' too.
	Templates []string
	// Defaults has each dependency's under its name. A key that only a template names is there too, as null.
	Defaults map[string]any
}

var valuesReference = regexp.MustCompile(`\.Values((?:\.\w+)+)`)

// OutlineOf takes the files that Load returned.
func OutlineOf(files []schema.File) (outline Outline, err error) {
	var visit func(c *helmchart.Chart) map[string]any
	visit = func(c *helmchart.Chart) map[string]any {
		keys := map[string]any{}
		for _, template := range c.Templates {
			outline.Templates = append(outline.Templates, string(template.Data))
			for _, reference := range valuesReference.FindAllSubmatch(template.Data, -1) {
				addKeys(keys, strings.Split(string(reference[1][1:]), "."))
			}
		}
		for _, file := range c.Raw {
			if file.Name == "values.yaml" {
				outline.Templates = append(outline.Templates, string(file.Data))
			}
		}
		for _, dependency := range c.Dependencies() {
			defaults, names := visit(dependency), []string{}
			for _, d := range c.Metadata.Dependencies {
				if d != nil && d.Name == dependency.Name() {
					names = append(names, cmp.Or(d.Alias, d.Name))
				}
			}
			if len(names) == 0 {
				names = []string{dependency.Name()}
			}
			for _, name := range names {
				keys = merge(keys, map[string]any{name: defaults})
			}
		}
		return merge(keys, c.Values)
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

func addKeys(keys map[string]any, path []string) {
	inner, isMap := keys[path[0]].(map[string]any)
	switch {
	case len(path) > 1 && !isMap:
		inner = map[string]any{}
		keys[path[0]] = inner
		fallthrough
	case len(path) > 1:
		addKeys(inner, path[1:])
	case !isMap:
		keys[path[0]] = nil
	}
}
