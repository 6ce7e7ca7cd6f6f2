package importer

import (
	"bytes"
	"context"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/schema"
)

const defaultsFile = "values.yaml"

// saveChart writes the chart from Helm's record. Helm records every file of a chart's folder, such as a values-prod.yaml
// that git never had. So a file with a credential is left out, or the chart stays out of git if it needs that file.
func (h helmImport) saveChart(ctx context.Context, place string, r *release, with renderer, values map[string]any) {
	secrets, report := secretData(with.recorded()), &h.result.Report
	whole, _ := with.render(ctx, values, false) // it has been proved
	var kept []schema.File
	var leftOut, needed []string
	for n, file := range with.chart.Files {
		switch {
		case !holdsCredential(file, secrets):
		case isOptional(file.Name) && with.rendersWith(ctx, slices.Concat(kept, with.chart.Files[n+1:]), values, whole):
			leftOut = append(leftOut, file.Name)
			continue
		default:
			needed = append(needed, file.Name)
		}
		kept = append(kept, file)
	}
	dir := path.Join("charts", r.id)
	if len(needed) > 0 {
		dir = privateDir + dir
	}
	r.Chart = "./" + dir
	for _, file := range kept {
		h.result.files[path.Join(dir, file.Name)] = file.Data
	}
	report.note(place, "its chart was saved from Helm's record into ./%s", path.Dir(dir))
	if len(leftOut) > 0 {
		report.note(place, "the saved chart lacks these files, which it does not use and which may hold credentials: %s", strings.Join(leftOut, ", "))
	}
	if len(needed) > 0 {
		report.note(place, "git ignores the saved chart, since these files may hold credentials: %s. Take those out, and then move the chart", strings.Join(needed, ", "))
	}
}

// isOptional is false of the files that matter even if the present values render the same without them.
func isOptional(name string) bool {
	folder, _, _ := strings.Cut(name, "/")
	return !slices.Contains([]string{"Chart.yaml", defaultsFile, "values.schema.json", "templates", "crds"}, folder)
}

func (r renderer) rendersWith(ctx context.Context, files []schema.File, values map[string]any, want bodies) bool {
	other := *r.chart
	other.Files, r.chart = files, &other
	got, err := r.render(ctx, values, false)
	return err == nil && reflect.DeepEqual(got, want)
}

// holdsCredential reports whether a file has one of the Secrets' values, or what looks like a credential.
func holdsCredential(file schema.File, secrets []secretField) bool {
	const shortest = 8 // a shorter text, such as "admin", is in many files by chance
	if slices.ContainsFunc(secrets, func(field secretField) bool {
		text := strings.TrimSpace(field.text)
		return len(text) >= shortest && bytes.Contains(file.Data, []byte(text))
	}) {
		return true
	}
	if !isOptional(file.Name) && file.Name != defaultsFile {
		return false
	}
	values, err := chart.MergeValues([]schema.File{file})
	if err != nil {
		return credentialText.Match(file.Data)
	}
	for path, leaf := range fields.Leaves(withIntegers(values)) {
		if looksLikeCredential(path, leaf) {
			return true
		}
	}
	return false
}
