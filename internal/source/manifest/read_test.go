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

// link makes each name in dir a symbolic link to its target.
func link(t *testing.T, dir string, links map[string]string) {
	t.Helper()
	for name, target := range links {
		if err := os.Symlink(filepath.FromSlash(target), filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLinksInAFolder(t *testing.T) {
	for name, c := range map[string]struct {
		links      map[string]string
		want, diag string
	}{
		"to a folder":            {links: map[string]string{"set/sub": "../shared"}, want: "a@1 b@1 c@1"},
		"to a folder, as a file": {links: map[string]string{"set/sub.yaml": "../shared/deep"}, want: "a@1 c@1"},
		"to a file":              {links: map[string]string{"set/b.yaml": "../shared/b.yaml"}, want: "a@1 b@1"},
		"to a link":              {links: map[string]string{"set/sub": "../hop", "hop": "shared/deep"}, want: "a@1 c@1"},
		"twice to one folder":    {links: map[string]string{"set/x": "../shared", "set/y": "../shared"}, want: "a@1 b@1 c@1"},
		"to its own folder":      {links: map[string]string{"set/again": "."}, want: "a@1"},
		"there and back":         {links: map[string]string{"set/sub": "../shared", "shared/deep/back": "../../set"}, want: "a@1 b@1 c@1"},
		"an editor's lock":       {links: map[string]string{"set/.#a.yaml": "someone@host.1"}, want: "a@1"},

		"to a missing folder":        {links: map[string]string{"set/sub": "../gone"}, diag: "sub is a link to something that does not exist"},
		"to a missing file":          {links: map[string]string{"set/b.yaml": "gone.yaml"}, diag: "b.yaml is a link to something that does not exist"},
		"to a missing kustomization": {links: map[string]string{"set/kustomization.yaml": "gone.yaml"}, diag: "kustomization.yaml is a link to something that does not exist"},
		"to itself":                  {links: map[string]string{"set/sub": "sub"}, diag: "cannot read"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := write(t, map[string]string{"set/a.yaml": configMap("a"), "shared/b.yaml": configMap("b"), "shared/deep/c.yaml": configMap("c")})
			link(t, dir, c.links)
			objects, err := Read(filepath.Join(dir, "set"))
			if c.diag != "" {
				wantError(t, err, c.diag)
			} else if got := summary(objects); err != nil || got != c.want {
				t.Errorf("got %s, %v; want %s", got, err, c.want)
			}
		})
	}
}

func TestLinksInAKustomization(t *testing.T) {
	dir := write(t, map[string]string{
		"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMap("a"),
		"good/kustomization.yaml": "resources: [base]", "bad/kustomization.yaml": "resources: [base]",
	})
	link(t, dir, map[string]string{"good/base": "../base", "bad/base": "../gone"})
	if objects, err := Read(filepath.Join(dir, "good")); err != nil || summary(objects) != "a@0" {
		t.Errorf("got %s, %v", summary(objects), err)
	}
	_, err := Read(filepath.Join(dir, "bad"))
	wantError(t, err, "resources names base, which does not exist")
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
		"resources: [tabs.yaml]":                "tabs.yaml:2: not valid YAML: a tab",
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
