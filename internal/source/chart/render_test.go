package chart

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/alchemy/alchemy/internal/k8s/kubeversion"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// tree is files by name.
type tree map[string]string

func chartFile(name, version string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version)
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

// showing is a template whose one object holds the text.
func showing(text string) string { return configMap("a") + "data:\n  text: |-\n    " + text }

func chartOf(files tree) *schema.Chart {
	all := tree{"Chart.yaml": chartFile("app", "1.0.0")}
	maps.Copy(all, files)
	c := &schema.Chart{ReleaseName: "demo", IncludeCRDs: true, Hooks: true}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		c.Files = append(c.Files, schema.File{Name: name, Data: []byte(all[name])})
	}
	return c
}

func render(t *testing.T, c *schema.Chart, values map[string]any, env Environment) *Release {
	t.Helper()
	release, err := Render(t.Context(), c, values, env, nil)
	if err != nil {
		t.Fatal(err)
	}
	return release
}

func shown(r *Release) string { return object.Field[string](r.Objects[0].Body, "data", "text") }

func names(r *Release) string {
	var found []string
	for _, o := range r.Objects {
		found = append(found, object.KeyOf(o.Body).Name)
	}
	return strings.Join(found, " ")
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestOnlyObjectsComeOut(t *testing.T) {
	release := render(t, chartOf(tree{
		"templates/list.yaml":   "---\n---\n# only a comment\n---\napiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}\n",
		"templates/glued.yaml":  configMap("a") + "---\n{{- /* trims the line end */ -}}\n" + configMap("b"),
		"templates/off.yaml":    "{{ if false }}x{{ end }}",
		"templates/_x.tpl":      "text",
		"templates/NOTES.txt":   "Hello, {{ .Release.Name }}",
		"charts/sub/Chart.yaml": chartFile("sub", "1.0.0"), "charts/sub/templates/NOTES.txt": "not shown",
	}), nil, Environment{})
	equal(t, names(release), "a b c")
	equal(t, release.Objects[2].Source, schema.Position{File: "app/templates/list.yaml"})
	equal(t, release.Notes, "Hello, demo")
}

func TestValuesAreAsFromAHelmValuesFile(t *testing.T) {
	c := chartOf(tree{
		"values.yaml":      "resources: {cpu: 1}\nown: 20000000\nkept: {a: 1}",
		"templates/a.yaml": showing(`{{ .Values.limit }} {{ .Values.own }} {{ hasKey .Values "resources" }} {{ toJson .Values.kept }}{{ $_ := set .Values.kept "c" 3 }}`),
	})
	values := func() map[string]any {
		return map[string]any{"limit": int64(10000000), "resources": nil, "kept": map[string]any{"b": int64(2)}}
	}
	given := values()
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if release, err := Render(t.Context(), c, given, Environment{}, nil); err != nil || shown(release) != `1e+07 2e+07 false {"a":1,"b":2}` {
				t.Errorf("got %v, %v", release, err)
			}
		})
	}
	group.Wait()
	equal(t, given, values())
}

func TestEnvironment(t *testing.T) {
	c := chartOf(tree{
		"Chart.yaml": chartFile("app", "1.0.0") + "kubeVersion: '>=1.30.0'",
		"templates/a.yaml": showing(`{{ with .Capabilities }}{{ .KubeVersion.Version }} {{ .APIVersions.Has "apps/v1" }} {{ .APIVersions.Has "a.io/v1/B" }}{{ end }}` +
			` {{ .Release.Namespace }} {{ .Release.IsInstall }} {{ .Release.IsUpgrade }}`),
	})
	equal(t, shown(render(t, c, nil, Environment{Namespace: "a"})), kubeversion.Libraries+" true false a true false")
	cluster := Environment{Namespace: "b", KubeVersion: "v1.31.2-eks-1", APIs: []string{"a.io/v1/B"}, IsUpgrade: true}
	equal(t, shown(render(t, c, nil, cluster)), "v1.31.2-eks-1 false true b false true")
	_, err := Render(t.Context(), c, nil, Environment{KubeVersion: "1.29"}, nil)
	wantError(t, err, "requires kubeVersion: >=1.30.0 which is incompatible with Kubernetes v1.29.0")
}

func TestLookup(t *testing.T) {
	c := chartOf(tree{"templates/a.yaml": showing(`{{ (lookup "v1" "Secret" "ns" "there").asked }},{{ lookup "v1" "Secret" "ns" "absent" | toJson }},` +
		`{{ range (lookup "v1" "Node" "" "").items }}{{ .asked }}{{ end }},{{ lookup "v1" "Absent" "" "" | toJson }}`)})
	lookup := func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		found := map[string]any{"asked": apiVersion + "/" + kind + "/" + namespace + "/" + name}
		switch {
		case name == "absent" || kind == "Absent":
			return nil, nil
		case name == "":
			return map[string]any{"items": []any{found}}, nil
		}
		return found, nil
	}
	equal(t, shown(render(t, c, nil, Environment{})), ",{},,{}")
	equal(t, shown(render(t, c, nil, Environment{Lookup: lookup})), "v1/Secret/ns/there,{},v1/Node//,{}")
	_, err := Render(t.Context(), c, nil, Environment{Lookup: func(_, _, _, _ string) (map[string]any, error) { return nil, errors.New("forbidden") }}, nil)
	wantError(t, err, "forbidden")
}

func TestHooks(t *testing.T) {
	hook := func(name, annotations string) string {
		return fmt.Sprintf("---\n{apiVersion: batch/v1, kind: Job, metadata: {name: '%s', annotations: {helm.sh/hook: %s}}}\n", name, annotations)
	}
	c := chartOf(tree{"templates/a.yaml": configMap("plain") + hook("first", "'Pre-Install, pre-delete', helm.sh/hook-weight: '-5'") +
		hook("second", "post-upgrade, helm.sh/hook-delete-policy: 'hook-succeeded, hook-failed'") +
		hook("", "test") + hook("back", "pre-rollback") + hook("last", "post-delete") + hook("old", "crd-install")})
	release := render(t, c, nil, Environment{})
	equal(t, names(release), "plain first second")
	equal(t, release.Objects[0].Hook, nil)
	equal(t, release.Objects[1].Hook, &Hook{Events: []string{"pre-install"}, Weight: -5, DeletePolicies: []string{"before-hook-creation"}})
	equal(t, release.Objects[2].Hook, &Hook{Events: []string{"post-upgrade"}, Order: 1, DeletePolicies: []string{"hook-succeeded", "hook-failed"}})
	equal(t, []bool{release.Objects[0].Disposable, release.Objects[1].Disposable}, []bool{false, true})
	equal(t, release.DeleteHooks, []string{"Job first", "Job last"})
	equal(t, release.Warnings, []string{`Job old is left out, as Helm does not know the hook "crd-install"`})
	equal(t, names(render(t, c, nil, Environment{AlsoHooks: []string{PreDelete, PostDelete}})), "plain first second last")
	c.Hooks = false
	equal(t, names(render(t, c, nil, Environment{})), "plain")
}

func TestCRDsFollowTheirCharts(t *testing.T) {
	c := chartOf(tree{
		"Chart.yaml":  chartFile("app", "1.0.0") + "dependencies: [{name: sub, version: 1.0.0, condition: sub.enabled}]",
		"crds/a.yaml": configMap("'{{ raw }}'"), "templates/a.yaml": configMap("a"),
		"charts/sub/Chart.yaml": chartFile("sub", "1.0.0"), "charts/sub/crds/b.yaml": configMap("sub"),
	})
	equal(t, names(render(t, c, map[string]any{"sub": map[string]any{"enabled": false}}, Environment{})), "{{ raw }} a")
	equal(t, names(render(t, c, nil, Environment{})), "sub {{ raw }} a")
	c.IncludeCRDs = false
	equal(t, names(render(t, c, nil, Environment{})), "a")
}

func TestPatchesAreLaidOver(t *testing.T) {
	c := chartOf(tree{"templates/a.yaml": showing("old")})
	c.Patches = []schema.Patch{{Target: schema.PatchTarget{Name: "a"}, Patch: "data: {text: new}", Source: schema.Position{File: "stack", Line: 3}}}
	equal(t, shown(render(t, c, nil, Environment{})), "new")
	c.Patches[0].Target.Name = "b"
	_, err := Render(t.Context(), c, nil, Environment{}, nil)
	wantError(t, err, "stack:3: the patch matches no object")
}

func TestHelmsLogBecomesWarnings(t *testing.T) {
	var logged bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	release := render(t, chartOf(tree{"values.yaml": "db: {auth: {user: a}}"}), map[string]any{"db": map[string]any{"auth": "text"}}, Environment{})
	if len(release.Warnings) != 1 || !strings.Contains(release.Warnings[0], "app.db.auth") || logged.Len() > 0 {
		t.Errorf("got the warnings %q and the log %q", release.Warnings, &logged)
	}
}

func TestSchemaIsEnforcedWithNoNetwork(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	c := chartOf(tree{"values.schema.json": strings.ReplaceAll(`{"$id": "URL/values.json", "$defs": {"count": {"type": "integer"}}, "properties": {
		"count": {"$ref": "URL/values.json#/$defs/count"}, "name": {"type": "string"},
		"far": {"oneOf": [{"$ref": "URL/k8s.json#/definitions/a"}, {"$ref": "k8s.json#/definitions/b"}]}}}`, "URL", server.URL)})
	release := render(t, c, map[string]any{"count": int64(1), "far": "any"}, Environment{})
	if len(release.Warnings) != 1 || !strings.Contains(release.Warnings[0], "k8s.json, which is not fetched") {
		t.Errorf("got %q", release.Warnings)
	}
	_, err := Render(t.Context(), c, map[string]any{"count": "one", "name": true}, Environment{}, nil)
	wantError(t, err, "values.schema.json of app:\n- at '/count': got string, want integer\n- at '/name': got boolean, want string")
}

func TestSchemaJudgesALateValueOnceItIsFilled(t *testing.T) {
	c := chartOf(tree{"values.schema.json": `{"properties": {"port": {"type": "integer"},
		"keys": {"items": {"anyOf": [{"type": "null"}, {"type": "string", "pattern": "^[a-f]+$"}]}}}}`})
	c.Values = map[string]any{"keys": []any{"${secret.KEY}"}}
	c.LateValues = []schema.LateValue{{Pointer: "/keys/0"}}
	render(t, c, c.Values, Environment{})
	_, err := Render(t.Context(), c, map[string]any{"keys": []any{"xyz"}}, Environment{}, nil)
	wantError(t, err, "does not match pattern")
	c.Values["port"] = "${secret.KEY}"
	_, err = Render(t.Context(), c, c.Values, Environment{}, nil)
	wantError(t, err, "app:\n- at '/port': got string, want integer")
}

func TestRenderFaults(t *testing.T) {
	for want, files := range map[string]tree{
		"execution error at (app/templates/a.yaml:2:3): host is needed":        {"templates/a.yaml": "\n{{ required \"host is needed\" .Values.host }}"},
		`parse error at (app/templates/a.yaml:1): function "nope" not defined`: {"templates/a.yaml": "{{ nope }}"},
		"app/templates/a.yaml: line 2 of rendered document 2: not valid YAML":  {"templates/a.yaml": configMap("a") + "---\na: b\n  c: d"},
		"app/templates/a.yaml: the ConfigMap has no metadata.name":             {"templates/a.yaml": configMap("{{ .Values.name }}")},
		"the chart's values.yaml:2: not valid YAML":                            {"values.yaml": "a: b\n  c: d"},
		"app/crds/a.yaml:1: not valid YAML":                                    {"crds/a.yaml": "a: ["},
		"library chart":                                                        {"Chart.yaml": chartFile("app", "1.0.0") + "type: library"},
		"the values.schema.json of app is not valid":                           {"values.schema.json": "{"},
		"values.schema.json of sub:\n- at '': missing property 'a'":            {"charts/sub/Chart.yaml": chartFile("sub", "1.0.0"), "charts/sub/values.schema.json": `{"required": ["a"]}`},
	} {
		_, err := Render(t.Context(), chartOf(files), nil, Environment{}, nil)
		wantError(t, err, want)
	}
	_, err := Render(t.Context(), &schema.Chart{ReleaseName: "My_App"}, nil, Environment{}, nil)
	wantError(t, err, "set releaseName")
}

func TestRendersThatShareCRDsDoNotChangeEachOther(t *testing.T) {
	c := chartOf(tree{"crds/a.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: bs.a.io}," +
		" spec: {group: a.io, names: {kind: B, plural: bs}, versions: [{name: v1, served: true}]}}",
		"templates/a.yaml": showing(`{{ .Capabilities.APIVersions.Has "a.io/v1/B" }}`)})
	want := render(t, c, nil, Environment{})
	equal(t, object.Field[string](want.Objects[1].Body, "data", "text"), "true")

	var cache CRDCache
	c.Patches = []schema.Patch{{Target: schema.PatchTarget{Name: "bs.a.io"}, Patch: "[{op: replace, path: /spec/versions/0/served, value: false}]"}}
	patched, err := Render(t.Context(), c, nil, Environment{}, &cache)
	equal(t, err, nil)
	object.Field[map[string]any](patched.Objects[0].Body, "metadata")["name"] = "edited"
	c.Patches = nil
	// An upgrade starts on the guess that the cluster has the chart's kinds already.
	again, err := Render(t.Context(), c, nil, Environment{IsUpgrade: true}, &cache)
	equal(t, err, nil)
	equal(t, again.Objects, want.Objects)
}

func TestCRDsThatAreDecodedAheadKeepTheirNamesAndFaults(t *testing.T) {
	c := chartOf(tree{
		"Chart.yaml":  chartFile("app", "1.0.0") + "dependencies: [{name: sub, version: 1.0.0, alias: other, condition: wanted}]",
		"crds/a.yaml": configMap("a"), "crds/b.yaml": configMap("a"),
		"charts/sub/Chart.yaml": chartFile("sub", "1.0.0"), "charts/sub/crds/a.yaml": "a: [",
	})
	var cache CRDCache
	cache.WarmUp(c)
	release, err := Render(t.Context(), c, map[string]any{"wanted": false}, Environment{}, &cache)
	if err != nil || len(release.Objects) != 2 {
		t.Fatalf("got %+v and the error %v", release, err)
	}
	equal(t, []string{release.Objects[0].Source.File, release.Objects[1].Source.File}, []string{"app/crds/a.yaml", "app/crds/b.yaml"})
	_, err = Render(t.Context(), c, map[string]any{"wanted": true}, Environment{}, &cache)
	wantError(t, err, "app/charts/other/crds/a.yaml:1: not valid YAML")
}

func TestLargeFilesReachTheTemplates(t *testing.T) {
	padding := "# " + strings.Repeat("a", 100_000) + "\n"
	c := chartOf(tree{
		"values.yaml": padding + "size: large", "crds/a.yaml": padding + configMap("b"),
		"templates/a.yaml": padding + showing(`{{ .Values.size }} {{ .Files.Get "crds/a.yaml" | len }}`),
	})
	for range 2 { // the first render must leave the chart whole
		release := render(t, c, nil, Environment{})
		equal(t, names(release), "b a")
		equal(t, object.Field[string](release.Objects[1].Body, "data", "text"), fmt.Sprint("large ", len(padding+configMap("b"))))
	}
}

func TestTheCRDsOfAPackedDependencyAreRead(t *testing.T) {
	crd := func(name string) string {
		return "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: " + name + "}}"
	}
	inner := pack(t, tree{"Chart.yaml": "{apiVersion: v2, name: inner, version: 1.0.0}", "crds/a.yaml": crd("packed.a.io")})
	var names []string
	for _, o := range render(t, chartOf(tree{"crds/a.yaml": crd("own.a.io"), "charts/inner-1.0.0.tgz": inner}), nil, Environment{}).Objects {
		names = append(names, object.KeyOf(o.Body).Name)
	}
	equal(t, names, []string{"packed.a.io", "own.a.io"})
}
