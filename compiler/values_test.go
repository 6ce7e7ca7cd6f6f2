package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/alchemy/alchemy/compiler"
)

// thing is a stack whose one object has the spec, both directly and by way of a kind.
func thing(params, spec string) string {
	return "params: " + params + "\nkinds: [./kinds]\n" + head + `
  api: {kind: Deployment, image: api}
  direct: {kind: Manifest, manifest: {apiVersion: a/v1, kind: Thing, metadata: {name: direct}, spec: ` + spec + `}}
  wrapped: {kind: Wrapper, spec: ` + spec + `}
-- kinds/k.cue --
#Wrapper: {
	input: spec: _
	resources: part: {kind: "Manifest", manifest: {apiVersion: "a/v1", kind: "Thing", metadata: name: "wrapped", spec: input.spec}}
}
`
}

func (b built) wantThings(spec string) {
	b.t.Helper()
	b.want("Thing/direct", "spec", spec)
	b.want("Thing/wrapped", "spec", spec)
}

func TestTextThatLooksLikeAReferenceIsAnError(t *testing.T) {
	const params = "{db: {host: a}}"
	for text, words := range map[string]string{
		"${params.db.hots}":        `unknown key "hots" in ${params.db.hots}`,
		"${params.dv.host}":        `unknown param "dv"`,
		"${params.db.host.x}":      `unknown key "x"`,
		"${api.outputs.url}":       "write ${api.OUTPUT}; for plain text, write $${api.outputs.url}",
		"${wrapped-part.a.b}":      "is not a valid reference",
		"${resources.api.url}":     "write ${ID.OUTPUT}",
		"${secret.db.password}":    "write ${secret.NAME}",
		"${secret.PW:-x}":          "is not a valid reference",
		"${api}":                   "is not a valid reference",
		"${ stack.stage }":         "is not a valid reference",
		"${params.db.host":         "is not a valid reference",
		"${params.${stack.stage}}": "is not a valid reference",
	} {
		equal(t, len(refused(t, thing(params, `"`+text+`"`), compiler.Options{}, words)), 2)
		escaped := strings.ReplaceAll(text, "${", "$${")
		build(t, thing(params, `"`+escaped+`"`), compiler.Options{}).wantThings(encode(text))
	}
	const plain = `["${HOME}","$${HOME}","${api_url}","${apis.a.b}","$${x.y.z}","${{ params.a }}"]`
	build(t, thing(params, plain), compiler.Options{}).wantThings(plain)
	build(t, thing(params, `"${HOME:-${params.db.host}}"`), compiler.Options{}).wantThings(`"${HOME:-a}"`)
}

func TestAReferenceInAKeyIsAnError(t *testing.T) {
	equal(t, len(refused(t, thing("{a: b}", `{"${params.a}": 1}`), compiler.Options{}, "a key cannot hold a reference")), 2)
	refused(t, thing(`{a: {"${stack.stage}": 1}}`, "{}"), compiler.Options{}, "a key cannot hold a reference")
	build(t, thing(`{a: {"$${stack.stage}": 1}}`, `{"$${params.a}": "${params.a}", "${x.y}": 2}`), compiler.Options{}).
		wantThings(`{"${params.a}":{"${stack.stage}":1},"${x.y}":2}`)
}

func TestSetKeepsTheSpelling(t *testing.T) {
	for _, c := range []struct{ byDefault, typed, want string }{
		{"1.9", "1.10", `"1.10"`},
		{"1.9", "2.0", `"2.0"`},
		{"1.9", "1.25", `1.25`},
		{"1", "7", `7`},
		{"1", "0755", `"0755"`},
		{"1", "12e34", `"12e34"`},
		{"1", "99999999999999999999", `"99999999999999999999"`},
		{"true", "no", `false`},
		{"null", "no", `"no"`},
		{"null", "false", `false`},
		{"null", "a #b", `"a #b"`},
		{"null", `"7"`, `"7"`},
		{"[]", "[1.10, 2, no]", `["1.10",2,"no"]`},
		{"{up: true}", "{up: no, tag: 1.10}", `{"tag":"1.10","up":false}`},
	} {
		build(t, thing("{a: "+c.byDefault+"}", `"${params.a}"`), compiler.Options{Set: []string{"a=" + c.typed}}).wantThings(c.want)
	}
}

func TestSetKeepsTheSpellingOfALargeNumberInAChart(t *testing.T) {
	const text = "params: {n: 1}\n" + head + `  c: {kind: HelmChart, chart: ./chart, values: {limit: "${params.n}"}}` + echoChart
	b := build(t, text, compiler.Options{Set: []string{"n=20240131"}})
	b.want("ConfigMap/c", "data.limit", `"20240131"`)
	equal(t, strings.Contains(b.field("ConfigMap/c", "data.json").(string), `"limit":20240131`), true)
}

func TestObjectsWithPlaceholdersAreRefusedByAServer(t *testing.T) {
	const template = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {a: '{{ %s }}'}}\n"
	plan := build(t, head+`
  web: {kind: Deployment, image: web, env: {PW: "${secret.PW}"}}
  c: {kind: HelmChart, chart: ./chart, createNamespace: true, values: {pw: "${secret.PW}", plain: "$${a.b}"}}
-- chart/Chart.yaml --
{apiVersion: v2, name: c, version: 1.0.0}
-- chart/templates/all.yaml --
`+fmt.Sprintf(template, "hashed", "sha256sum .Values.pw")+fmt.Sprintf(template, "plain", ".Values.plain")+
		fmt.Sprintf(template, "random", "randAlpha 9"), compiler.Options{}).plan
	before := encode(plan)
	var warnings, invalid []string
	objects, err := compiler.ObjectsForKubectl(t.Context(), plan, compiler.Options{Warn: func(w string) { warnings = append(warnings, w) }})
	equal(t, err, nil)
	for _, o := range objects {
		u := unstructured.Unstructured{Object: o.Body}
		if len(validation.ValidateLabels(u.GetLabels(), nil)) > 0 {
			invalid = append(invalid, u.GetKind()+" default/"+u.GetName())
		}
	}
	equal(t, encode(invalid), `["ConfigMap default/hashed","Secret default/web-env","Deployment default/web"]`)
	equal(t, len(warnings), len(invalid))
	for i, warning := range warnings {
		equal(t, strings.Contains(warning, invalid[i]+" has a placeholder"), true)
	}
	equal(t, encode(plan), before)
}
