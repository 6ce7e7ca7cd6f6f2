package effect

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/schema"
)

// newChart has one ConfigMap, whose data is the template.
func newChart(t *testing.T, defaults, template, values string) (*Chart, []Path) {
	t.Helper()
	merged, err := chart.MergeValues([]schema.File{{Name: "values", Data: []byte(values)}})
	if err != nil {
		t.Fatal(err)
	}
	c, err := New(schema.Chart{ReleaseName: "r", Hooks: true, Values: merged, Files: []schema.File{
		{Name: "Chart.yaml", Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")},
		{Name: "values.yaml", Data: []byte(defaults)},
		{Name: "values.schema.json", Data: []byte(`{"properties": {"enum": {"enum": ["a"]}}}`)},
		{Name: "templates/a.yaml", Data: []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  " + template)},
	}}, chart.Environment{Namespace: "default"})
	if err != nil {
		t.Fatal(err)
	}
	return c, Leaves(merged)
}

func TestUnused(t *testing.T) {
	for name, c := range map[string]struct{ defaults, template, values, want string }{
		"a typo":                 {"replicas: 1", "a: {{ .Values.replicas }}", "{replicas: 2, replicaz: 3}", "[replicaz]"},
		"equal to the default":   {"{a: x, b: true, c: 1}", "a: {{ .Values.a }}{{ .Values.b }}{{ .Values.c }}", "{a: x, b: true, c: 1}", "[]"},
		"only in values.yaml":    {"old: x", "a: b", "old: z", "[old]"},
		"a free-form map":        {"labels: {}", "a: {{ toJson .Values.labels | quote }}", "labels: {team: a, nested: {on1: true}, none: {}}", "[]"},
		"hashed":                 {"", "a: {{ .Values.a | sha256sum }}", "a: x", "[]"},
		"switched off":           {"", "a: {{ if .Values.enabled }}{{ .Values.host }}{{ end }}", "{enabled: false, host: x}", "[host]"},
		"only tested for truth":  {"{a: x, b: 3, c: [x]}", "a: {{ if .Values.a }}a{{ end }}{{ if .Values.b }}b{{ end }}{{ if .Values.c }}c{{ end }}", "{a: x, b: 3, c: [x]}", "[]"},
		"compared with a word":   {"mode: single", `a: {{ if eq .Values.mode "cluster" }}a{{ end }}`, "mode: single", "[]"},
		"below a threshold":      {"size: 1", "a: {{ if gt (int .Values.size) 3 }}a{{ end }}", "size: 1", "[]"},
		"null removes a default": {"a: {b: c}", "a: {{ toJson .Values.a | quote }}", "a: {b: null}", "[]"},
		"required":               {"", `a: {{ if not (has .Values.a (list "x")) }}{{ fail "no" }}{{ end }}`, "a: x", "[]"},
		"only in the schema":     {"", "a: b", "enum: a", "[enum]"},
		"changes that cancel":    {"", "a: {{ if and .Values.a (not .Values.b) }}a{{ end }}", "{a: false, b: false}", "[b]"},
		"beside random output":   {"", "a: {{ randAlphaNum 8 }} {{ now }}", "a: x", "[a]"},
		"needs an API":           {"", `a: {{ if .Capabilities.APIVersions.Has "example.com/v1/Monitor" }}{{ .Values.a }}{{ end }}`, "{a: x, b: x}", "[b]"},
		"needs an upgrade":       {"", "a: {{ if .Release.IsUpgrade }}{{ .Values.a }}{{ end }}", "a: x", "[]"},
		"needs a lookup":         {"", `a: {{ if lookup "v1" "Secret" "default" "s" }}{{ .Values.a }}{{ end }}`, "a: x", "[]"},
		"in a test hook":         {"", "a: b\n---\n{apiVersion: v1, kind: Pod, metadata: {name: '{{ .Values.a }}', annotations: {helm.sh/hook: test}}}", "a: x", "[]"},
	} {
		t.Run(name, func(t *testing.T) {
			tested, paths := newChart(t, c.defaults, c.template, c.values)
			if unused, err := tested.Unused(t.Context(), paths); err != nil || fmt.Sprint(unused) != c.want {
				t.Errorf("got %v, %v; want %s", unused, err, c.want)
			}
		})
	}
}

func TestManyValuesTakeFewRenders(t *testing.T) {
	var template, values, want strings.Builder
	template.WriteString(`count: {{ lookup "v1" "Render" "" "x" | len }}`)
	for i := range 100 {
		fmt.Fprintf(&values, "v%02d: %s\n", i, []string{"true", "false", "7", "text"}[i%4])
		if i%19 == 0 {
			fmt.Fprintf(&want, "v%02d ", i)
		} else {
			fmt.Fprintf(&template, "\n  v%02d: {{ .Values.v%02[1]d | quote }}", i)
		}
	}
	tested, paths := newChart(t, "", template.String(), values.String())
	var renders atomic.Int32
	tested.env.Lookup = func(_, _, _, _ string) (map[string]any, error) {
		renders.Add(1)
		return nil, nil
	}
	unused, err := tested.Unused(t.Context(), paths)
	if err != nil || fmt.Sprint(unused) != "["+strings.TrimSpace(want.String())+"]" || renders.Load() > 25 {
		t.Errorf("got %v, %v, in %d renders", unused, err, renders.Load())
	}
}

func TestNearest(t *testing.T) {
	c, _ := newChart(t, "{replicas: 1, resources: {}, controller: {podLabels: {}, image: {tag: a}}, webhook: {image: {tag: a}}}", "a: {{ .Values.hidden.key }}", "")
	for path, want := range map[string]string{
		"replicaz": "replicas", "resorces.limits.cpu": "resources.limits.cpu", "podLabels.team": "controller.podLabels.team",
		"hiden.key": "hidden.key", "replicas": "replicas", "controller.tag": "controller.image.tag", "image.tag": "", "other": "",
	} {
		if got := c.Nearest(strings.Split(path, ".")).String(); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestListItems(t *testing.T) {
	c, paths := newChart(t, "", `a: "{{ if .Values.truth }}a{{ end }}{{ len .Values.count }}{{ if has "y" .Values.second }}b{{ end }}`+
		`{{ range .Values.flags }}{{ .set }}{{ end }}{{ if .Release.IsUpgrade }}{{ .Values.upgrade }}{{ end }}"`,
		`{truth: [{name: a}], count: [a], second: [x, "y"], flags: [{set: true}], upgrade: [a], empty: [], text: a}`)
	if got := fmt.Sprint(c.ListsWithUnusedItems(t.Context(), paths)); got != "[truth]" {
		t.Errorf("unused: got %s", got)
	}
	if got := fmt.Sprint(c.ListsWithUsedItems(t.Context(), paths)); got != "[count flags second]" {
		t.Errorf("used: got %s", got)
	}
}

func TestAChartWithNoValuesHasNoNearestKey(t *testing.T) {
	c, _ := newChart(t, "", "a: b", "")
	if got := c.Nearest(Path{"old"}); got != nil {
		t.Errorf("got %s", got)
	}
}
