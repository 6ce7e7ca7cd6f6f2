package crdschema_test

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/k8s/crdschema"
)

func parse(t *testing.T, text string) (body map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &body); err != nil {
		t.Fatal(err)
	}
	return body
}

func TestPruned(t *testing.T) {
	const free = "x-kubernetes-preserve-unknown-fields: true"
	for name, c := range map[string]struct {
		before, after, spec string
		removes             bool
		want                string
	}{
		"a field is added":           {"properties: {a: {}}", "properties: {a: {}, b: {}}", "a: 1", false, "[]"},
		"a field that is set":        {"properties: {a: {}, b: {}}", "properties: {a: {}}", "a: 1, b: 1", true, "[spec.b]"},
		"a field that is not set":    {"properties: {a: {}, b: {}}", "properties: {a: {}}", "a: 1", true, "[]"},
		"a field at its default":     {"properties: {b: {default: 1}}", "properties: {a: {}}", "b: 1", true, "[]"},
		"any field becomes allowed":  {"properties: {a: {properties: {b: {}}}}", free, "a: {b: 1}", false, "[]"},
		"any field was allowed":      {free, "properties: {a: {}}", "a: 1, b: 1", true, "[spec.b]"},
		"a field of a list's items":  {"properties: {l: {type: array, items: {properties: {a: {}}}}}", "properties: {l: {type: array, items: {}}}", "l: [{a: 1}, {a: 2}]", true, "[spec.l[].a]"},
		"a field of a map's entries": {"additionalProperties: {properties: {a: {}}}", "additionalProperties: {properties: {b: {}}}", "k: {a: 1}", true, "[spec.k.a]"},
	} {
		crd := func(spec string) map[string]any {
			return parse(t, "spec: {versions: [{name: v1, storage: true, schema: {openAPIV3Schema: {properties: {spec: {"+spec+"}}}}}]}")
		}
		var got []string
		for _, n := range crdschema.Narrowings(crd(c.before), crd(c.after)) {
			got = append(got, n.Pruned(parse(t, "{kind: Widget, status: {x: 1}, spec: {"+c.spec+"}}"))...)
		}
		if removes := crdschema.Removes(crd(c.before), crd(c.after)); fmt.Sprint(got) != c.want || removes != c.removes {
			t.Errorf("%s: got %v and %t, want %s and %t", name, got, removes, c.want, c.removes)
		}
	}
}

func TestANewStorageVersionPrunesUnlessAWebhookConverts(t *testing.T) {
	crd := func(stored, strategy string) map[string]any {
		return parse(t, fmt.Sprintf("spec: {conversion: {strategy: %s}, versions: [{name: v1, storage: %t, schema: {openAPIV3Schema: {properties: {a: {}}}}}, "+
			"{name: v2, storage: %t, schema: {openAPIV3Schema: {properties: {b: {}}}}}]}", strategy, stored == "v1", stored == "v2"))
	}
	for strategy, want := range map[string]int{"None": 1, "Webhook": 0} {
		if got := crdschema.Narrowings(crd("v1", strategy), crd("v2", strategy)); len(got) != want {
			t.Errorf("%s: got %d narrowings, want %d", strategy, len(got), want)
		}
	}
}
