package compiler_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/alchemy/alchemy/compiler"
)

func TestTextKeepsItsSpelling(t *testing.T) {
	b := build(t, "params: {tag: 1.10, country: NO}\n"+head+`
  web:
    kind: Deployment
    name: no
    image: web:${params.tag}
    port: false
    args: [--port, 080, on, 1e3, 2001-01-01]
    env: {V: 1.10, ZIP: 01234, ON: yes, TAG: "${params.tag}", COUNTRY: "${params.country}"}
`)
	b.want("Deployment/no", "CONTAINER.image", `"web:1.10"`)
	b.want("Deployment/no", "CONTAINER.args", `["--port","080","on","1e3","2001-01-01"]`)
	b.want("Deployment/no", "CONTAINER.env", `[{"name":"COUNTRY","value":"NO"},{"name":"ON","value":"yes"},{"name":"TAG","value":"1.10"},{"name":"V","value":"1.10"},{"name":"ZIP","value":"01234"}]`)
}

func TestChartVersionKeepsItsSpelling(t *testing.T) {
	refused(t, head+"  c: {kind: HelmChart, chart: ./chart, version: 1.20}"+echoChart, compiler.Options{}, "has version 1.10.0, not 1.20")
}

func TestManifestFollowsKubectl(t *testing.T) {
	b := build(t, head+`
  m:
    kind: Manifest
    manifest:
      apiVersion: example.com/v1
      kind: Thing
      metadata:
        name: a
        annotations:
      spec: {defaultMode: 0644, emptyDir: {}, on: yes, 010: 1.0, big: 9007199254740993, date: 2001-01-01, quoted: "yes", none: ~}
      text: ["${HOME}", "${__field.name}", "$${server.port}", "${X:-y}", "$(VAR)", "$${HOME}", "${x.b.c}"]
`)
	b.want("Thing/a", "spec", `{"010":1,"big":9007199254740993,"date":"2001-01-01","defaultMode":420,"emptyDir":{},"none":null,"on":true,"quoted":"yes"}`)
	b.want("Thing/a", "text", `["${HOME}","${__field.name}","${server.port}","${X:-y}","$(VAR)","$${HOME}","${x.b.c}"]`)
	// The kind's scope is unknown, so the applier settles the namespace.
	b.want("Thing/a", "metadata", `{"name":"a"}`)
	equal(t, b.resource("m").Namespace, "default")
}

func TestValuesFollowHelm(t *testing.T) {
	inline := build(t, head+"  c: {kind: HelmChart, chart: ./chart, values: {limit: 10000000, resources: null}}"+echoChart)
	file := build(t, head+"  c: {kind: HelmChart, chart: ./chart, valuesFiles: [v.yaml]}\n-- v.yaml --\n{limit: 10000000, resources: null}"+echoChart)
	inline.want("ConfigMap/c", "data", `{"json":"{\"limit\":10000000}","limit":"1e+07"}`)
	equal(t, inline.bodies(), file.bodies())
	equal(t, inline.resource("c").Fingerprint, file.resource("c").Fingerprint)
}

func TestChartListsAndEmptyDocuments(t *testing.T) {
	b := build(t, head+`  c: {kind: HelmChart, chart: ./chart}
-- chart/Chart.yaml --
{apiVersion: v2, name: c, version: 1.0.0}
-- chart/templates/all.yaml --
---
---
# Only a comment.
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}
`)
	equal(t, b.names(), "ConfigMap/a ConfigMap/b")
}

func TestOneFaultAmongManyIsOneShortError(t *testing.T) {
	text := head
	for i := 1; i <= 50; i++ {
		replicas := "3"
		if i == 40 {
			replicas = `"three"`
		}
		// Each refers to the last, and those after the error must stay quiet.
		text += fmt.Sprintf("  app%d:\n    kind: Deployment\n    image: app\n    replicas: %s\n    env: {LAST: \"${app%d.url}\"}\n", i, replicas, i-1)
	}
	diags := refused(t, strings.Replace(text, "${app0.url}", "", 1), compiler.Options{}, `resources.app40.replicas: must be a whole number, not "three"`)
	equal(t, len(diags), 1)
	equal(t, diags[0].Position.Line, 2+39*5+4)
	equal(t, strings.Count(diags[0].Error(), "\n")+1, 3)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = head + "  web:\n    kind: Deployment\n    image: web\n    replicas: 3\n    env:\n      HI: \"héllo 😀\"\n      TEXT: |\n        a\n        b\n"
	const cue = "package shop\nname: \"shop\"\nresources: web: {kind: \"Deployment\", image: \"web\", replicas: 3\nenv: HI: \"héllo 😀\"\nenv: TEXT: \"\"\"\n\ta\n\tb\n\n\t\"\"\"\n}\n"
	const json = "{\n\t\"name\": \"shop\",\n\t\"resources\": {\"web\": {\"kind\": \"Deployment\", \"image\": \"web\", \"replicas\": 3,\n\t\"env\": {\"HI\": \"h\\u00e9llo \\ud83d\\ude00\", \"TEXT\": \"a\\nb\\n\"}}}}\n"
	const merged = "# A comment.\n---\nparams:\n  base: &base {kind: Deployment, image: web, replicas: 1}\n" + head +
		"  web: {replicas: 3, <<: *base, env: {TEXT: \"a\\nb\\n\", HI: héllo 😀}} # More.\n---\n"
	want := build(t, clean)
	for _, file := range [][2]string{{"alchemy.yml", clean}, {"alchemy.yaml", merged}, {"alchemy.json", json}, {"alchemy.cue", cue}} {
		little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file[1])
		big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(file[1])
		for form, text := range map[string]string{
			"clean": file[1], "CRLF": strings.ReplaceAll(file[1], "\n", "\r\n"), "BOM": "\uFEFF" + file[1], "UTF-16LE": little, "UTF-16BE": big,
		} {
			t.Run(file[0]+" "+form, func(t *testing.T) {
				dir := filepath.Join(t.TempDir(), "my shöp")
				if err := os.Mkdir(dir, 0o777); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(filepath.Join(dir, file[0]), []byte(text), 0o666); err != nil {
					t.Fatal(err)
				}
				for _, path := range []string{dir, filepath.Join(dir, file[0])} {
					got := buildPath(t, path, compiler.Options{})
					equal(t, got.bodies(), want.bodies())
					equal(t, got.resource("web").Fingerprint, want.resource("web").Fingerprint)
				}
			})
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	for text, words := range map[string]string{
		"# nothing\n":                           "the file is empty",
		"name:\u00a0a\nresources: {}\n":         "alchemy.yaml:1:6: not valid YAML: a no-break space",
		"- a\n":                                 "a stack is a map",
		head + "  {}\n---\nname: b\n":           "a second document",
		"name: caf\xe9\n":                       "save the file as UTF-8",
		head + "  a: *base\n":                   "alchemy.yaml:3:6: not valid YAML: unknown anchor",
		head + "  a: &a {b: *a}\n":              "inside its own anchor",
		head + "  a: {image: {{ tag }}}\n":      "quote a value that starts with {{",
		head + "  a: {image: !Ref x}\n":         "unknown tag !Ref",
		head + "  a: {kind: \"\\e[2J\"}\n":      `unknown kind "\x1b[2J"`,
		"-- alchemy.json --\n{\"a\":1,\"a\":2}": "alchemy.json:1:8: a: duplicate key",
		"-- notes.txt --\n":                     "there is no stack in",
		"a: 1\n-- alchemy.json --\n":            "has both alchemy.json and alchemy.yaml",
	} {
		refused(t, text, compiler.Options{}, words)
	}
}

func TestYAMLThatTheParserWouldRefuse(t *testing.T) {
	const text = head + "  web:\n    kind: Deployment\n    image: web\nBLANK    env:\nBLANK      A: |\n        a\n        \t\n        b\nBLANK      B: b\nBLANK"
	want := build(t, strings.ReplaceAll(text, "BLANK", ""))
	want.want("Deployment/web", "CONTAINER.env.0.value", `"a\n\t\nb\n"`)
	for _, blank := range []string{"\t\n", "  \t \n", "\t\r\n", "\t# A comment.\n"} {
		equal(t, build(t, "# A comment.\n%YAML 1.2\n---\n"+strings.ReplaceAll(text, "BLANK", blank)).bodies(), want.bodies())
	}
	refused(t, "%YAML 1.2\n---\n\t\n"+head+"  a: {kind: Job}\n", compiler.Options{}, "alchemy.yaml:6:3:")
}
