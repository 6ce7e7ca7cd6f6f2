package compiler_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/schema"
)

const policyHead = "policies: [./policy]\n" + head

func TestRules(t *testing.T) {
	const thing = `
  m: {kind: Manifest, manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: m}}}
  a:
    kind: Manifest
    manifest:
      apiVersion: example.com/v1
      kind: Thing
      metadata: {name: a, labels: {team: pay}}
      spec: {size: 3, none: null, empty: {}, late: "${m.uid}", items: [{name: a, limit: 1}, {name: b}]}
-- policy/rules.cue --
package policy

import "list"
import "struct"

_imports: [list.MinItems(0), struct.MinFields(0)]
#Pay: metadata: {name: "a", labels: team: "pay"}
rules: r: {match: kind: "Thing", RULE}
`
	for rule, want := range map[string]string{
		`require: spec: size: <5`:                                      "",
		`require: spec: size: <3`:                                      "spec.size: invalid value 3 (out of bound <3)",
		`require: spec: size: *1 | int`:                                "",
		`require: spec: other: 1`:                                      "spec.other: is missing",
		`require: spec: other: *1 | int`:                               "spec.other: is missing",
		`require: spec: other!: _`:                                     "spec.other: is missing",
		`require: spec: none: _`:                                       "spec.none: is missing",
		`require: spec: other: {}`:                                     "spec.other: is missing",
		`require: spec: other: [...]`:                                  "spec.other: is missing",
		`require: spec: other: a: b: int`:                              "spec.other.a.b: is missing",
		`require: spec: items: [...{limit?: _|_}]`:                     "spec.items[0].limit: is not allowed",
		`require: other: 1, match: #Pay`:                               "other: is missing",
		`require: #Pay`:                                                "",
		`require: metadata: labels: close({tier?: _})`:                 "metadata.labels.team: field not allowed",
		`require: spec: other?: 1`:                                     "",
		`require: spec: size?: 1`:                                      "spec.size: conflicting values",
		`require: spec: size?: _|_`:                                    "spec.size: is not allowed",
		`require: spec: other?: _|_`:                                   "",
		`require: spec: items: [...{limit: int}]`:                      "spec.items[1].limit: is missing",
		`require: spec: items: [...{limit?: >1}]`:                      "spec.items[0].limit: invalid value 1",
		`require: spec: items: list.MinItems(3)`:                       "spec.items: invalid value",
		`require: spec: empty: struct.MinFields(1)`:                    "spec.empty: invalid value",
		`require: metadata: labels: [string]: =~"^p"`:                  "",
		`require: metadata: labels: [string]: =~"^q"`:                  "metadata.labels.team: invalid value",
		`require: spec: late: =~"^never$"`:                             "",
		`require: spec: late: "a" | "b"`:                               "",
		`require: spec: {other: 1} | {size: 3}`:                        "",
		`require: spec: {other?: 1} | {more?: 3}`:                      "",
		`require: spec: *{other: 1} | {size: 3}`:                       "",
		`require: spec: {other: 1} | {more: 3}`:                        "spec.other: is missing",
		`require: spec: {other: 1} | {size: 4}`:                        "spec.other: is missing",
		`require: spec: {size: int, if size > 2 {other: 1}}`:           "spec.other: is missing",
		`require: spec: {size: int, if size > 3 {other: 1}}`:           "",
		`require: {metadata: _, if metadata.name == "a" {other: 1}}`:   "other: is missing",
		`require: {metadata: _, spec: size: len(metadata.nope)}`:       "spec.size: ",
		`require: spec: {late: string, if late == "a" {other: 1}}`:     "",
		`require: other: 1, match: metadata: labels: team: "pay"`:      "other: is missing",
		`require: other: 1, match: metadata: labels: team: "web"`:      "",
		`require: other: 1, match: metadata: labels: tier: "web"`:      "",
		`require: other: 1, match: metadata: labels: tier?: "web"`:     "other: is missing",
		`require: other: 1, match: {spec: size: 4} | {spec: other: 1}`: "",
		`require: other: 1, match: {spec: size: 3} | {spec: other: 1}`: "other: is missing",
	} {
		_, err := compiler.Compile(t.Context(), folder(t, policyHead+strings.Replace(thing, "RULE", rule, 1)), compiler.Options{})
		if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), "Thing a breaks the rule r\n  "+want)) {
			t.Errorf("%s: got %v, want %q", rule, err, want)
		}
	}
}

func TestPolicySeesEveryObject(t *testing.T) {
	const text = "stages: {prod: {resources: {c: {exempt: null}}}}\n" + policyHead + `
  c: {kind: HelmChart, chart: ./chart, exempt: [labelled], values: {limit: "${secret.A}"}}
  set: {kind: ManifestSet, path: set.yaml, exempt: [labeled]}
-- set.yaml --
{apiVersion: v1, kind: Secret, metadata: {name: s}}
-- policy/rules.cue --
rules: {
	labelled: {match: kind: "ConfigMap", require: metadata: labels: team: string, message: "say who owns it"}
	limited: {match: kind: "ConfigMap", require: data: limit: =~"^[0-9]+$"}
	"no-secrets": {require: kind: !="Secret", severity: "warning"}
}` + echoChart
	var warnings []string
	b := build(t, text, compiler.Options{Warn: func(w string) { warnings = append(warnings, w) }})
	equal(t, encode(b.resource("c").Exempt), `["labelled"]`)
	equal(t, len(warnings), 2)
	for i, words := range []string{`unknown rule "labeled": did you mean "labelled"?`, "alchemy.yaml:7:3: resources.set: Secret s breaks the rule no-secrets; kind: invalid value"} {
		equal(t, strings.Contains(warnings[i], words), true)
	}
	refused(t, text, compiler.Options{Stage: "prod"}, "alchemy.yaml:6:3: resources.c: ConfigMap c breaks the rule labelled: say who owns it")
	build(t, text, compiler.Options{Stage: "prod", SkipPolicies: true})
	if _, err := compiler.Vet(t.Context(), folder(t, text), compiler.Options{}); err == nil || !strings.Contains(err.Error(), "in stage prod: ConfigMap c") {
		t.Errorf("vet gave %v", err)
	}
}

func TestChartThatNeedsAClusterCompilesWithPolicies(t *testing.T) {
	dir := folder(t, policyHead+`
  c: {kind: HelmChart, chart: ./chart}
-- policy/rules.cue --
rules: any: require: {}
-- chart/Chart.yaml --
{apiVersion: v2, name: c, version: 1.0.0}
-- chart/templates/a.yaml --
{{ required "needs a cluster" (lookup "v1" "Namespace" "" "default").kind }}
`)
	plan, err := compiler.Compile(t.Context(), dir, compiler.Options{})
	if err != nil || plan.CheckPolicies == nil || plan.Version != 2 {
		t.Fatalf("got %+v, %v", plan, err)
	}
	if _, err := compiler.Vet(t.Context(), dir, compiler.Options{}); err == nil || !strings.Contains(err.Error(), "needs a cluster") {
		t.Errorf("vet gave %v", err)
	}
}

// The fixture's policy imports a package, which embeds a file. None of those files exist here.
func TestSavedPlanChecksItsPolicies(t *testing.T) {
	data, err := os.ReadFile("../schema/testdata/plan-v2.json")
	if err != nil {
		t.Fatal(err)
	}
	plan, err := compiler.ReadPlan(data)
	if err != nil {
		t.Fatal(err)
	}
	pod := func(image string) map[string]any {
		return map[string]any{"kind": "Pod", "spec": map[string]any{"containers": []any{map[string]any{"name": "web", "image": image}}}}
	}
	// The violation is past the first batch.
	subjects := append(slices.Repeat([]schema.PolicySubject{{Body: pod("registry.example.com/web")}}, 500),
		schema.PolicySubject{Body: pod("other/web:LATER"), Placeholder: "LATER"},
		schema.PolicySubject{Body: pod("other/web"), Exempt: []string{"own-registry"}},
		schema.PolicySubject{Body: pod("other/web"), Placeholder: "LATER"},
	)
	violations, err := plan.CheckPolicies(t.Context(), subjects)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, encode(violations), encode([]schema.Violation{{
		Subject: 502, Rule: "own-registry", Message: "use our registry",
		Reasons: []schema.Reason{{Path: "spec.containers[web].image", Text: `invalid value "other/web" (out of bound =~"^registry.example.com/")`}},
		Fix:     "the rule is at policy/rules.cue:5:8; `exempt: [own-registry]` on the resource waives it",
	}}))
}

func TestPolicyKeepsItsImportsAndEmbeddedFiles(t *testing.T) {
	refused(t, policyHead+`
  m: {kind: Manifest, manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: m}}}
-- cue.mod/module.cue --
module: "example.com/shop"
language: version: "v0.16.0"
-- policy/rules.cue --
package policy

import "example.com/shop/names"
import "`+schema.ImportPath+`"

_stack: schema.#Stack
rules: named: require: metadata: name: names.allowed["lists/a.json"].name
-- names/names.cue --
@extern(embed)
package names

allowed: _ @embed(glob=lists/*.json)
-- names/lists/a.json --
{"name": "embedded"}
`, compiler.Options{}, `metadata.name: conflicting values "embedded" and "m"`)
}
