package kustomize

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

type files = map[string]string

// write makes a folder. A text that starts with -> is the target of a link.
func write(t *testing.T, all files) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my fïles")
	for name, text := range all {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(text, "->"); isLink && err == nil {
			err = os.Symlink(filepath.FromSlash(target), path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

// build reads repo/prod, in a repository at repo. It returns a line for each object, or the error.
func build(t *testing.T, all files) string {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	repo := filepath.Join(write(t, all), "repo")
	options := Options{Fetcher: fetch.New(fetch.Options{Resolve: true}), Shared: userfile.RepositoryOf(repo)}
	objects, err := options.Reader(t.Context()).Read(filepath.Join(repo, "prod"))
	if err != nil {
		return err.Error()
	}
	return summary(objects)
}

func summary(objects []schema.Object) string {
	var lines []string
	for _, o := range objects {
		key := object.KeyOf(o.Body)
		line := strings.TrimPrefix(key.Namespace+"/"+key.Name, "/")
		for _, value := range []any{o.Body["data"], object.At(o.Body, "metadata", "annotations")} {
			if value != nil {
				line += " " + strings.TrimPrefix(fmt.Sprint(value), "map")
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

const prod = "repo/prod/kustomization.yaml"

func TestBuild(t *testing.T) {
	server := httptest.NewServer(http.FileServer(http.Dir(write(t, files{
		"a.yaml": configMap("a"), "p.yaml": configMap("a") + "data: {patched: 'yes'}", "text": "remote", "env": "K=v",
	}))))
	defer server.Close()
	chart := files{
		"repo/base/charts/app/Chart.yaml":       "{apiVersion: v2, name: app, version: 1.0.0}",
		"repo/base/charts/app/values.yaml":      "{a: default, b: default, c: default}",
		"repo/base/charts/app/templates/a.yaml": configMap("{{ .Release.Name }}") + "  namespace: {{ .Release.Namespace }}\ndata: {{ toJson .Values }}",
		"repo/base/charts/app/templates/t.yaml": configMap("test") + "  annotations: {helm.sh/hook: test}",
		"repo/base/values.yaml":                 "{a: file, b: file}", "repo/base/more.yaml": "c: more",
	}
	withChart := func(entry string, more files) files {
		for name, text := range chart {
			more[name] = text
		}
		more["repo/base/kustomization.yaml"] = "helmCharts: [{name: app, " + entry + "}]"
		return more
	}
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"overlay": {files{
			"repo/base/kustomization.yaml": "resources: [a.yaml]", "repo/base/a.yaml": "\uFEFF# a\r\n" + strings.ReplaceAll(configMap("a"), "\n", "\r\n"),
			"repo/prod/text": "not: [yaml",
			prod:             "resources: [../base]\nnamePrefix: p-\nconfigMapGenerator: [{name: b, files: [text], literals: ['url=https://example.com'], options: {disableNameSuffixHash: true}}]",
		}, "p-a; p-b [text:not: [yaml url:https://example.com]"},
		"a file elsewhere in the repository": {files{"repo/a.yaml": configMap("a"), prod: "resources: [../a.yaml]"}, "a"},
		"a base outside the repository":      {files{"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMap("a"), prod: "resources: [../../base]"}, "a"},
		"a linked base":                      {files{"repo/b/kustomization.yaml": "resources: [a.yaml]", "repo/b/a.yaml": configMap("a"), "repo/prod/base": "->../b", prod: "resources: [base]"}, "a"},
		"kustomizations in a folder": {files{
			"repo/prod/a.yaml": configMap("a"), "repo/prod/b/kustomization.yaml": "{resources: [b.yaml], namePrefix: k-}", "repo/prod/b/b.yaml": configMap("b"), "repo/prod/b/unused.yaml": "x",
		}, "a; k-b"},
		"URLs": {files{prod: strings.ReplaceAll(
			"{resources: [URL/a.yaml], patches: [{path: URL/p.yaml}], generatorOptions: {disableNameSuffixHash: true}, configMapGenerator: [{name: g, files: [URL/text, k=URL/text], envs: [URL/env]}]}",
			"URL", server.URL)}, "a [patched:yes]; g [K:v k:remote text:remote]"},
		"a chart's values": {withChart("releaseName: r, valuesFile: values.yaml, valuesInline: {b: inline, c: inline}, additionalValuesFiles: [more.yaml]", files{prod: "resources: [../base]"}),
			"default/r [a:file b:inline c:more]; test [helm.sh/hook:test]"},
		"valuesMerge": {withChart("skipTests: true, valuesFile: values.yaml, valuesMerge: merge, valuesInline: {b: inline, c: inline}", files{prod: "resources: [../base]"}),
			"default/release-name [a:file b:file c:inline]"},
		"a chart in two overlays": {withChart("skipHooks: true, releaseName: r", files{
			"repo/x/kustomization.yaml": "{namespace: one, resources: [../base]}", "repo/y/kustomization.yaml": "{namespace: two, resources: [../base]}",
			prod: "{resources: [../x, ../y], patches: [{target: {namespace: two}, patch: '- {op: remove, path: /data}'}]}",
		}), "one/r [a:default b:default c:default]; two/r"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := build(t, c.files); got != c.want {
				t.Errorf("got %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestErrors(t *testing.T) {
	plugin := "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: 'http://127.0.0.1:1/p.yaml'}"
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for text, want := range map[string]string{
		"resources: [absent.yaml]":                                    "kustomization.yaml:1: resources names absent.yaml, which does not exist",
		"resources: [dangling]":                                       "resources names dangling, which does not exist",
		"resources: [tabs.yaml]":                                      "tabs.yaml:2: not valid YAML: a tab",
		"resources: [bomb.yaml]":                                      "bomb.yaml:1: its aliases expand",
		"resources:\n\t- a":                                           "kustomization.yaml:2: not valid YAML",
		"resource: []":                                                "unknown field",
		"resources: [../prod]":                                        "includes itself",
		"generators: [external.yaml]":                                 "external plugins disabled",
		"transformers: [plugin.yaml]":                                 "cannot be pinned",
		`transformers: ["` + plugin + `"]`:                            "cannot be pinned",
		"helmCharts: [{name: a}]":                                     "helmCharts: a: there is no chart at",
		"resources: [../../outside.yaml]":                             "outside.yaml is outside",
		"resources: [link.yaml]":                                      "link.yaml is outside",
		"patches: [{path: ../../outside.yaml}]":                       "outside.yaml is outside",
		"resources: [../.git/a.yaml]":                                 "is under .git",
		"configMapGenerator: [{name: a, files: [../.git/a.yaml]}]":    "is under .git",
		"helmCharts: [{name: a, repo: ./here}]":                       "is neither an https://",
		"{resources: [a.yaml], patches: [{path: ../absent.yaml}]}":    "repo/absent.yaml",
		"configMapGenerator: [{name: a, envs: [../../outside.yaml]}]": "is outside",
	} {
		got := build(t, files{
			prod: text, "repo/prod/tabs.yaml": "a:\n\tb: c", "repo/prod/bomb.yaml": configMap("a") + bomb, "repo/prod/plugin.yaml": plugin, "repo/prod/a.yaml": configMap("a"),
			"repo/prod/external.yaml": "{apiVersion: example.com/v1, kind: Maker, metadata: {name: a}}", "repo/prod/dangling": "->gone",
			"outside.yaml": configMap("a"), "repo/.git/a.yaml": configMap("a"), "repo/prod/link.yaml": "->../../outside.yaml",
		})
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestRemoteAddresses(t *testing.T) {
	for entry, want := range map[string]string{
		"github.com/a/b":                                    "https://github.com/a/b  ",
		"https://github.com/a/b/c/d?ref=v1":                 "https://github.com/a/b c/d v1",
		"https://github.com/a/b/c":                          "https://github.com/a/b c ",
		"ssh://git@github.com/a/b.git/c?version=v1":         "git@github.com:a/b.git c v1",
		"git@example.com:a/b/c//d?ref=x/y":                  "git@example.com:a/b/c d x/y",
		"git::https://example.com/a/b":                      "https://example.com/a/b  ",
		"https://dev.azure.com/a/b/_git/c/d":                "https://dev.azure.com/a/b/_git/c d ",
		"http://127.0.0.1:8080/a.git//b?ref=main":           "http://127.0.0.1:8080/a.git b main",
		"file:///srv/a/b/c":                                 "file:///srv/a/b/c  ",
		"https://github.com/a/b/releases/download/v1/x":     "a file",
		"https://raw.githubusercontent.com/a/b/main/x.yaml": "a file",
		"https://example.com/install/latest":                "a file",
		"../base":                                           "local",
		"logo@2x.png":                                       "local",
	} {
		got := "local"
		if a, isGit := parseGitAddress(entry); isFileURL(entry) {
			got = "a file"
		} else if isGit {
			got = a.Address + " " + a.path + " " + a.Ref
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}
