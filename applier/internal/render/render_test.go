package render_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/applier/internal/render"
)

func configMap(metadata, value string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata: { " + metadata + " }\ndata: {v: \"" + value + "\" }\n"
}

const (
	ownSecret = `{{ $pw := dig "data" "pw" (randAlphaNum 9 | b64enc) (lookup "v1" "Secret" "shop" "s") }}
{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {pw: "{{ $pw }}"}}
`
	onlyOnce = `{{ if not (lookup "v1" "ConfigMap" "shop" "once") }}` + "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: once}}\n{{ end }}\n"
	hook     = `name: hook, annotations: {helm.sh/hook: `
)

// Each chart is installed with v: one, and then rendered with v: two.
func TestSameObjects(t *testing.T) {
	for name, c := range map[string]struct {
		template string
		same     bool
	}{
		"an unused value":             {configMap("name: c", "a"), true},
		"a comment":                   {"# {{ .Values.v }}\n" + configMap("name: c", "a"), true},
		"a field":                     {configMap("name: c", "{{ .Values.v }}"), false},
		"a hook":                      {configMap(hook+"pre-upgrade}", "{{ .Values.v }}"), false},
		"a hook of another event":     {configMap("name: c", "a") + configMap(hook+"pre-delete}", "{{ .Values.v }}"), false},
		"generated values":            {configMap(`name: "c-{{ randAlpha 5 | lower }}"`, `{{ uuidv4 }} {{ bcrypt "a" }}`), true},
		"a value beside one":          {configMap("name: c", "{{ uuidv4 }} {{ .Values.v }}"), false},
		"a value within one":          {configMap("name: c", "{{ bcrypt .Values.v }}"), false},
		"the time":                    {configMap("name: c", "{{ now }}"), true},
		"the revision":                {configMap("name: c", "{{ .Release.Revision }}") + configMap("generateName: h-, annotations: {helm.sh/hook: pre-upgrade}", "a"), true},
		"a value only for upgrades":   {configMap("name: c", "{{ if .Release.IsUpgrade }}{{ .Values.v }}{{ end }}"), false},
		"a password that it looks up": {ownSecret + configMap("name: c", "{{ randAlpha 5 }}"), true},
		"an object made only once":    {configMap("name: c", "a") + onlyOnce, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRelease(t)
			r.apply(c.template, map[string]any{"v": "one"})
			again := r.mustRender(c.template, map[string]any{"v": "two"})
			if again.Same != c.same || (again.Release.Revision == 1) != c.same {
				t.Errorf("same: %t, revision %d", again.Same, again.Release.Revision)
			}
		})
	}
}

func TestOrigins(t *testing.T) {
	for name, c := range map[string]struct{ metadata, value, secret, volatile string }{
		"plain":           {"name: c", "{{ .Values.v }}", "", ""},
		"secret":          {"name: c", "{{ sha1sum .Values.s }}", "data.v", ""},
		"generated":       {"name: c", "{{ randAlpha 9 }}", "data.v", "data.v"},
		"clock":           {"name: c", `{{ now | date "2006" }}`, "", "data.v"},
		"generated names": {`name: "{{ randAlpha 9 }}", labels: {a: "{{ randAlpha 9 }}"}`, "a", "", "metadata.labels.a metadata.name"},
		"a secret label":  {`name: c, labels: {a: "{{ .Values.s }}"}`, "a", "metadata.labels.a", ""},
	} {
		o := newRelease(t).mustRender(configMap(c.metadata, c.value), map[string]any{"v": "one", "s": "SECRET:hidden"}).Objects[0]
		if secret, volatile := strings.Join(o.Body.SecretFields(), " "), strings.Join(sets.List(o.Origins.Volatile), " "); secret != c.secret || volatile != c.volatile {
			t.Errorf("%s: secret %q, volatile %q", name, secret, volatile)
		}
	}
}

func TestUnknownValues(t *testing.T) {
	r, values := newRelease(t), map[string]any{"s": "SECRET:"}
	template := configMap("name: c", "{{ sha1sum .Values.s }}") + configMap("name: d", "{{ uuidv4 }}")
	if !r.mustRender(template, values).Pending {
		t.Error("it was rendered without its value")
	}
	r.edit = func(in *render.Input) { in.WithPlaceholders = true }
	objects := r.mustRender(template, values).Objects
	if _, err := objects[1].Body.Final(); err == nil || !objects[0].Origins.Unknown.Equal(sets.New("data.v")) || len(objects[1].Origins.Unknown) > 0 {
		t.Errorf("got %v, %v and %v", err, objects[0].Origins, objects[1].Origins)
	}
}

func TestSecretSwitches(t *testing.T) {
	for template, want := range map[string]bool{
		configMap("name: c", `{{ if .Values.s }}{{ .Values.s }}{{ end }}`):                   false,
		configMap(`name: c, {{ if eq .Values.s "on" }}labels: {a: b}{{ end }}`, "a"):         true,
		configMap(`name: c, {{ if ne .Values.s "on" }}labels: {a: b}{{ end }}`, "a"):         true,
		`{{ if ne .Values.s "on" }}` + "\n" + configMap("name: c", "a") + `{{ end }}` + "\n": true,
	} {
		if got := newRelease(t).mustRender(template, map[string]any{"s": "SECRET:on"}).Release.Render.SecretSwitches; got != want {
			t.Errorf("got %t for %s", got, template)
		}
	}
}

func TestWhatAChartFindsOfItsOwnIsKept(t *testing.T) {
	const crd = `{{ if not (.Capabilities.APIVersions.Has "a.test/v1") }}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: bs.a.test}, spec: {group: a.test, names: {kind: B}, versions: [{name: v1, served: true}]}}
{{ end }}`
	template := configMap("name: c", "{{ .Values.v }}") + "{{ if .Values.wanted }}" + onlyOnce + crd + "{{ end }}"
	r := newRelease(t)
	first := r.mustRender(template, map[string]any{"v": "one", "wanted": true})
	if asked := fmt.Sprint(first.Release.Render.Lookups, first.Release.Render.APIs); asked != "[ConfigMap shop/once] [a.test/v1]" {
		t.Errorf("it asked %s", asked)
	}
	r.commit(first)
	r.apis = []string{"a.test/v1"}
	if kept := fmt.Sprint(r.mustRender(template, map[string]any{"v": "two", "wanted": true}).Kept); kept != "[ConfigMap shop/once CustomResourceDefinition bs.a.test]" {
		t.Errorf("it kept %s", kept)
	}
	if kept := r.mustRender(template, map[string]any{"v": "two"}).Kept; len(kept) > 0 {
		t.Errorf("it kept %s, which its values leave out", kept)
	}
}
