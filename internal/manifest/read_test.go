package manifest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my fïles")
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFolderIsReadAtAnyDepth(t *testing.T) {
	dir := write(t, map[string]string{
		"a.yaml": configMap("a"), "b/c/d.YML": "\n" + configMap("d"), "README.md": "text", "._a.yaml": "\x00",
		"e.json": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "e"}}`,
	})
	objects, err := Read(dir)
	if got := summary(objects); err != nil || got != "a@1 d@2 e@1" || objects[1].Source.File != filepath.Join(dir, "b", "c", "d.YML") {
		t.Errorf("got %v, %v", objects, err)
	}
}

func TestFolderFaults(t *testing.T) {
	dir := write(t, map[string]string{"bad/a.yaml": "x", "bad/b.yaml": "x", "nested/base/kustomization.yaml": "resources: []"})
	_, err := Read(filepath.Join(dir, "bad"))
	wantError(t, err, "a.yaml:1")
	wantError(t, err, "b.yaml:1")
	_, err = Read(filepath.Join(dir, "nested"))
	wantError(t, err, "give the path of its folder")
	_, err = Read(filepath.Join(dir, "absent"))
	wantError(t, err, "cannot read "+filepath.Join(dir, "absent"))
}

func TestKustomization(t *testing.T) {
	dir := write(t, map[string]string{
		"base/kustomization.yaml": "resources: [a.yaml]",
		"base/a.yaml":             "\uFEFF# a\r\n" + strings.ReplaceAll(configMap("a"), "\n", "\r\n"),
		"prod/text":               "not: [yaml",
		"prod/kustomization.yaml": "resources: [../base]\nnamePrefix: prod-\nconfigMapGenerator: [{name: b, files: [text], literals: ['url=https://example.com'], options: {disableNameSuffixHash: true}}]",
	})
	for _, path := range []string{"prod", "prod/kustomization.yaml"} {
		objects, err := Read(filepath.Join(dir, path))
		if got := summary(objects); err != nil || got != "prod-a@0 prod-b@0" {
			t.Fatalf("got %s, %v", got, err)
		}
		if got := asJSON(objects[1].Body["data"]); got != `{"text":"not: [yaml","url":"https://example.com"}` {
			t.Errorf("got %s", got)
		}
	}
}

func TestKustomizationUsesNoNetwork(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	plugin := "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: 'URL/p.yaml'}"
	for _, text := range []string{
		"resources: [URL/a.yaml]", "resources: ['URL/org/repo//base?ref=v1']", "components: ['git::URL/org/repo']", "patches: [{path: URL/p.yaml}]",
		"configMapGenerator: [{name: a, files: [key=URL/a]}]", "openapi: {path: URL/a.json}", "transformers: [plugin.yaml]", `transformers: ["` + plugin + `"]`,
	} {
		dir := write(t, map[string]string{
			"kustomization.yaml":      "resources: [base]",
			"base/kustomization.yaml": strings.ReplaceAll(text, "URL", server.URL),
			"base/plugin.yaml":        strings.ReplaceAll(plugin, "URL", server.URL),
		})
		_, err := Read(dir)
		wantError(t, err, "is remote")
	}
}

func TestGitAddressesAreRemote(t *testing.T) {
	for address, want := range map[string]bool{"github.com/a/b": true, "git@example.com:a/b": true, "ssh://example.com/a": true, "../base": false, "logo@2x.png": false} {
		if got := findRemote("resources", address) != ""; got != want {
			t.Errorf("%s: remote is %v", address, got)
		}
	}
}

func TestKustomizationFaults(t *testing.T) {
	for text, want := range map[string]string{
		"resources: [absent.yaml]":              "kustomization.yaml:1: resources names absent.yaml, which does not exist",
		"resources: [tabs.yaml]":                "tabs.yaml:2: not valid YAML: indent with spaces",
		"resources: [bomb.yaml]":                "bomb.yaml:1: its aliases expand",
		"resources:\n\t- a":                     "kustomization.yaml:2: not valid YAML",
		"resource: []":                          "unknown field",
		"generators: [plugin.yaml]":             "external plugins disabled",
		"helmCharts: [{name: a, repo: ./here}]": "enable-helm",
	} {
		_, err := Read(write(t, map[string]string{
			"kustomization.yaml": text, "tabs.yaml": "a:\n\tb: c", "bomb.yaml": configMap("a") + aliasBomb(),
			"plugin.yaml": "{apiVersion: example.com/v1, kind: Maker, metadata: {name: a}}",
		}))
		wantError(t, err, want)
	}
}
