package chart

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

const notesFile = "NOTES.txt"

func templateDocuments(rendered map[string]string) ([]manifest.Document, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(rendered)), func(name string) bool { return strings.HasSuffix(name, notesFile) })
	var whole manifest.Extent
	for _, name := range names {
		if err := whole.Add([]byte(rendered[name])); err != nil {
			return nil, fmt.Errorf("the chart's output, up to %s: %w", name, err)
		}
	}
	return decodeEach(names, func(name string) ([]manifest.Document, error) { return decodeTemplate(name, rendered[name]) })
}

func decodeEach(names []string, decode func(name string) ([]manifest.Document, error)) ([]manifest.Document, error) {
	documents := make([][]manifest.Document, len(names))
	diags := make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		group.Go(func() error {
			documents[i], diags[i] = decode(name)
			return diags[i]
		})
	}
	if group.Wait() != nil {
		return nil, errors.Join(diags...)
	}
	return slices.Concat(documents...), nil
}

// splitOutput cuts by Helm's rule, which is looser than YAML's: charts rely on "---apiVersion: v1".
// Helm's own SplitManifests takes half as long as the templates of a large chart.
func splitOutput(output string) (pieces []string) {
	for rest := "\n" + strings.TrimSpace(output); rest != ""; {
		piece, after, _ := strings.Cut(rest, "\n---")
		if piece = strings.TrimSpace(piece); piece != "" {
			pieces = append(pieces, piece)
		}
		rest = strings.TrimLeft(after, " \t\r\n\f")
	}
	return pieces
}

func decodeTemplate(name, output string) ([]manifest.Document, error) {
	var documents []manifest.Document
	for i, piece := range splitOutput(output) {
		found, err := manifest.Documents(name, []byte(piece+"\n"))
		if diag, ok := errors.AsType[*manifest.Error](err); ok {
			return nil, fmt.Errorf("%s: line %d of rendered document %d: %w", name, diag.Position.Line, i+1, diag.Err)
		}
		for _, document := range found {
			// A line of the output is no line of the template.
			document.Source.Line = 0
			documents = append(documents, document)
		}
	}
	return documents, nil
}

// fill gives the release the objects that are applied, patched.
func (r *Release) fill(c *schema.Chart, env Environment, crds, templates []manifest.Document) error {
	events := slices.Concat(appliedEvents, env.AlsoHooks)
	var objects []schema.Object
	for n, document := range slices.Concat(crds, templates) {
		if body, _ := document.Value.(map[string]any); isHook(body) && n >= len(crds) {
			if !c.Hooks {
				continue
			}
			if !r.admitHook(body, events) {
				r.OtherHooks = append(r.OtherHooks, body)
				continue
			}
			generateName(body, c.ReleaseName, max(1, env.Revision), objects)
		}
		found, err := document.Objects()
		if err != nil {
			return inChart("", err)
		}
		objects = append(objects, found...)
	}
	objects, err := manifest.Patch(objects, c.Patches)
	if err != nil {
		return err
	}
	for _, o := range objects {
		o.Disposable = object.KeyOf(o.Body).Is(object.Job)
		rendered := Object{Object: o}
		// Helm installs the crds folders as they are, whatever their annotations say.
		rendered.InCRDsFolder = slices.ContainsFunc(crds, func(crd manifest.Document) bool { return crd.Source.File == o.Source.File })
		if !rendered.InCRDsFolder {
			rendered.Hook = hookOf(o.Body, events)
		}
		r.Objects = append(r.Objects, rendered)
	}
	orderHooks(r.Objects)
	return nil
}
