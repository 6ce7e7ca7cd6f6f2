package manifest

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/schema"
)

const unpatched = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {tier: front}}
spec:
  replicas: 1
  template: {spec: {containers: [{name: a, image: a, args: ["yes", "0644", "1e3", "\U0001F600 <\x7f>"]}, {name: b, image: b}]}}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: web.one, annotations: {on: "no"}}
spec: {list: [{name: a}], keep: {}, big: 10000000}
`

func patchAt(target schema.PatchTarget, text string) []schema.Patch {
	return []schema.Patch{{Target: target, Patch: text, Source: schema.Position{File: "alchemy.yaml", Line: 7}}}
}

func TestPatch(t *testing.T) {
	type target = schema.PatchTarget
	for name, c := range map[string]struct {
		target          target
		patch, from, to string
	}{
		"lists merge by key":        {target{Kind: "Deployment"}, "spec: {template: {spec: {containers: [{name: a, image: c}]}}}", "image: a", "image: c"},
		"its own name":              {target{}, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 010}}", "replicas: 1", "replicas: 8"},
		"the target wins":           {target{LabelSelector: "tier in (front)"}, "{kind: Any, metadata: {name: any}, spec: {replicas: 2}}", "replicas: 1", "replicas: 2"},
		"null removes":              {target{Name: "web"}, "spec: {replicas: null}", "  replicas: 1\n", ""},
		"a custom list is replaced": {target{Name: "web.+"}, "spec: {list: [{name: b}]}", "list: [{name: a}]", "list: [{name: b}]"},
		"a JSON patch":              {target{Group: "apps", Namespace: "shop"}, "- {op: replace, path: /spec/replicas, value: 3}", "replicas: 1", "replicas: 3"},
		"a deletion":                {target{Kind: "Widget"}, "$patch: delete", unpatched[strings.Index(unpatched, "---"):], ""},
	} {
		objects := parse(t, unpatched)
		got, err := Patch(objects, patchAt(c.target, c.patch))
		want := parse(t, strings.Replace(unpatched, c.from, c.to, 1))
		for i := range want {
			want[i].Source = objects[i].Source
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %s, %v\nwant %s", name, asJSON(got), err, asJSON(want))
		}
		if !reflect.DeepEqual(objects, parse(t, unpatched)) {
			t.Errorf("%s changed its input", name)
		}
	}
}

func TestPatchFaultsAreAtItsSource(t *testing.T) {
	web := schema.PatchTarget{Name: "web"}
	for want, patches := range map[string][]schema.Patch{
		"the patch matches no object; there is Deployment shop/web":             patchAt(schema.PatchTarget{Kind: "Deployment", Name: "we"}, "spec: {}"),
		"the patch needs a target":                                              patchAt(schema.PatchTarget{}, "[{op: remove, path: /spec}]"),
		"the patch is empty":                                                    patchAt(web, "# later"),
		"a patch is a partial object":                                           patchAt(web, "patch.yaml"),
		"line 2 of the patch: not valid YAML":                                   patchAt(web, "a: b\n  c: d"),
		"cannot patch Deployment shop/web":                                      patchAt(web, "[{op: remove, path: /spec/absent}]"),
		"cannot patch Deployment shop/web: the Deployment has no metadata.name": patchAt(web, "[{op: remove, path: /metadata}]"),
		`the target's "(" is not`:                                               patchAt(schema.PatchTarget{Name: "("}, "spec: {}"),
	} {
		_, err := Patch(parse(t, unpatched), patches)
		wantError(t, err, "alchemy.yaml:7: "+want)
	}
}

func TestAPatchKeepsCharactersThatYAMLWouldChange(t *testing.T) {
	const text = `"a\u0085b\u0080\u007f\ufeff\n\u2028"`
	objects := parse(t, configMap("a")+"data: {old: "+text+"}")
	patched, err := Patch(objects, []schema.Patch{{Target: schema.PatchTarget{Name: "a"}, Patch: "data: {new: " + text + "}"}})
	if err != nil {
		t.Fatal(err)
	}
	const want = "a\u0085b\u0080\u007f\ufeff\n\u2028"
	if got := asJSON(patched[0].Body["data"]); got != asJSON(map[string]string{"old": want, "new": want}) {
		t.Errorf("got %q", got)
	}
}

func TestAPatchCannotDoubleAnObjectWithoutEnd(t *testing.T) {
	patch := ""
	for n := range 12 {
		patch += fmt.Sprintf("- {op: copy, from: /data, path: /data/%d}\n", n)
	}
	objects := parse(t, configMap("a")+"data: {a: "+strings.Repeat("x", 1<<14)+"}")
	_, err := Patch(objects, []schema.Patch{{Target: schema.PatchTarget{Name: "a"}, Patch: patch}})
	wantError(t, err, "exceeding the limit")
}
