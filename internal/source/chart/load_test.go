package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/schema"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, files tree) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my fïles")
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return dir
}

func pack(t *testing.T, files tree) string {
	t.Helper()
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(t, archive.WriteHeader(&tar.Header{Name: "chart/" + name, Size: int64(len(files[name]))}))
		_, err := archive.Write([]byte(files[name]))
		must(t, err)
	}
	must(t, errors.Join(archive.Close(), zipped.Close()))
	return packed.String()
}

// packed is the archive of a chart whose one object is named after the chart and its version.
func packed(t *testing.T, name, version string) string {
	return pack(t, tree{"Chart.yaml": chartFile(name, version), "templates/a.yaml": configMap("{{ .Chart.Name }}-{{ .Chart.Version }}")})
}

// loadNames loads and renders a chart, and returns the names of its objects.
func loadNames(t *testing.T, s Source) string {
	t.Helper()
	files, _, err := Load(t.Context(), s, fetch.New(fetch.Options{}))
	must(t, err)
	return names(render(t, &schema.Chart{Files: files, ReleaseName: "demo"}, nil, Environment{}))
}

func loadError(t *testing.T, s Source) error {
	_, _, err := Load(t.Context(), s, fetch.New(fetch.Options{}))
	return err
}

func TestFolderAndArchiveGiveTheSameFiles(t *testing.T) {
	kept := tree{"Chart.yaml": chartFile("app", "1.2.3"), ".helmignore": "*.bak\r\ndocs/\r\n", "templates/a.yaml": "\uFEFFa", "templates.txt": "b"}
	all := tree{"a.bak": "", "docs/a.md": "", "templates/.a.swp": ""}
	maps.Copy(all, kept)
	fromFolder, version, err := Load(t.Context(), Source{Dir: write(t, all), Chart: "."}, fetch.New(fetch.Options{}))
	must(t, err)
	equal(t, version, "1.2.3")
	fromArchive, _, err := Load(t.Context(), Source{Chart: filepath.Join(write(t, tree{"a.tgz": pack(t, kept)}), "a.tgz")}, fetch.New(fetch.Options{}))
	must(t, err)
	equal(t, fromFolder, fromArchive)
	equal(t, fromFolder[2:], []schema.File{{Name: "templates.txt", Data: []byte("b")}, {Name: "templates/a.yaml", Data: []byte("a")}})
}

func TestLocalDependencies(t *testing.T) {
	dir := write(t, tree{
		"app/Chart.yaml": chartFile("app", "1.0.0") + `dependencies:
- {name: vendored, version: 1.x, repository: "@never-asked"}
- {name: near, version: 2.x, repository: "file://../near", alias: one}
- {name: near, version: 2.x, repository: "file://../near", alias: two}`,
		"app/charts/vendored-1.1.0.tgz": packed(t, "vendored", "1.1.0"),
		"near/Chart.yaml":               chartFile("near", "2.0.0"),
		"near/templates/a.yaml":         configMap("{{ .Chart.Name }}"),
	})
	equal(t, loadNames(t, Source{Dir: dir, Chart: "./app"}), "one two vendored-1.1.0")
	left, _ := filepath.Glob(filepath.Join(dir, "app", "*", "*"))
	equal(t, len(left), 1)
}

func TestLoadErrors(t *testing.T) {
	needing := func(dependency string) string {
		return chartFile("app", "1.0.0") + "dependencies: [" + dependency + "]"
	}
	dir := write(t, tree{
		"good/Chart.yaml": chartFile("good", "1.0.0"), "empty/README": "", "nameless/Chart.yaml": "version: 1.0.0",
		"missing/Chart.yaml": needing("{name: db, version: 1.0.0}"),
		"old/Chart.yaml":     needing("{name: good, version: 2.x, repository: 'file://../good'}"),
		"self/Chart.yaml":    needing("{name: app, version: 1.0.0, repository: 'file://.'}"),
		"loop/Chart.yaml":    chartFile("loop", "1.0.0"),
		"text.tgz":           "text", "escape.tgz": pack(t, tree{"Chart.yaml": chartFile("a", "1.0.0"), "../../outside": "x"}),
	})
	must(t, os.Symlink(".", filepath.Join(dir, "loop", "again")))
	for want, s := range map[string]Source{
		"there is no chart at": {Chart: "./absent"},
		"has no Chart.yaml":    {Chart: "./empty"},
		"name is required":     {Chart: "./nameless"},
		"the dependency db of app: found in Chart.yaml, but missing in charts/": {Chart: "./missing"},
		"asks for good 2.x, but found good 1.0.0":                               {Chart: "./old"},
		"app 1.0.0 depends on itself":                                           {Chart: "./self"},
		"a link to a folder that holds it":                                      {Chart: "./loop"},
		"not a valid chart archive":                                             {Chart: "./text.tgz"},
		"references parent directory":                                           {Chart: "./escape.tgz"},
		"has version 1.0.0, not 2.0.0":                                          {Chart: "./good", Version: "2.0.0"},
		"starts with ./":                                                        {Chart: "good"},
		"is a path, so it takes no repo":                                        {Chart: "./good", Repo: "a"},
	} {
		s.Dir = dir
		wantError(t, loadError(t, s), want)
	}
}

func TestValuesMergeInOrder(t *testing.T) {
	dir := write(t, tree{
		"a.yaml": "map: {a: 1, b: 1, c: 1}\nlist: [1, 2]\ngone: 1", "b.yaml": "\uFEFF---\r\nmap: {b: 2}\r\nlist: [3]\r\n---\r\n", "empty.yaml": "# nothing",
		"list.yaml": "\n- a", "two.yaml": "map: {a: 2}\n---\nmap: {a: 1, d: 1}",
	})
	paths := func(names string) (files []string) {
		for name := range strings.FieldsSeq(names) {
			files = append(files, filepath.Join(dir, name+".yaml"))
		}
		return files
	}
	values, err := Values(paths("a b empty two"), map[string]any{"map": map[string]any{"c": "${secret.C}"}, "gone": nil}, nil)
	must(t, err)
	equal(t, values, map[string]any{"map": map[string]any{"a": int64(1), "b": int64(2), "c": "${secret.C}", "d": int64(1)}, "list": []any{int64(3)}, "gone": nil})
	_, err = Values(paths("list absent"), nil, nil)
	wantError(t, err, "list.yaml:2: values must be a map")
	wantError(t, err, "cannot read "+paths("absent")[0])
}
