package schema_test

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/alchemy/alchemy/schema"
)

// The first release wrote this plan. It must never be rewritten: every later release has to open it.
func firstPlan(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/plan-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestReadsVersion1(t *testing.T) {
	plan, err := schema.ReadPlan(firstPlan(t))
	if err != nil {
		t.Fatal(err)
	}
	cache, web, settings, job := plan.Resources[0], plan.Resources[1], plan.Resources[2], plan.Resources[3]
	for _, c := range [][2]any{
		{plan.Name + "." + plan.Stage, "shop.default"},
		{plan.Cluster.EKS, schema.EKS{Name: "prod", Region: "eu-west-1", Profile: "shop"}},
		{plan.State.Cluster, schema.Connection{Context: "admin", Kubeconfig: "kubeconfig"}},
		{cache.Chart.Values, map[string]any{"password": "${secret.CACHE}", "ratio": 0.5, "size": int64(9007199254740993)}},
		{cache.Chart.LateValues[0].Parts, []schema.Part{{Kind: schema.PartSecret, Text: "CACHE"}}},
		{string(cache.Chart.Files[0].Data), "apiVersion: v2\nname: cache\nversion: 1.0.0\n"},
		{cache.Chart.Patches[0].Target.Kind, "Secret"},
		{*cache.Wait, schema.Wait{Condition: "Ready"}},
		{cache.Retain, true},
		{web.DependsOn, []string{"cache"}},
		{web.Workload.Image.BuildArgs, map[string]string{"VERSION": "1.10"}},
		{web.Objects[3].Container, "web"},
		{settings.Objects[0].LateValues[0].Parts[1], schema.Part{Kind: schema.PartAddress, Text: "web.shop.svc", Resource: "web", Object: 2}},
		{job.Objects[1].Disposable, true},
	} {
		if !reflect.DeepEqual(c[0], c[1]) {
			t.Errorf("got %#v, want %#v", c[0], c[1])
		}
	}
}

func TestReadsUTF16(t *testing.T) {
	data, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(firstPlan(t))
	want, _ := schema.ReadPlan(firstPlan(t))
	if got, err := schema.ReadPlan(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got another plan: %v", err)
	}
}

func TestRefusesEditedPlans(t *testing.T) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, firstPlan(t)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, edit, words string }{
		{`"version":1`, `"version":3,"new":true`, "use a newer alchemy"},
		{`"version":1,`, ``, "it has no version"},
		{`{"version"`, `apiVersion: v1`, "not a plan"},
		{`"retain"`, `"retian"`, "unknown field"},
		{`"retain":true`, `"retain":true,"retain":false`, "duplicate field"},
		{`"stack":"shop"`, `"stack":""`, "needs a stack"},
		{`"id":"web"`, `"id":"cache"`, "empty or repeated"},
		{`"dependsOn":["cache"]`, `"dependsOn":["check"]`, "does not come before"},
		{`"kind":"Namespace"`, `"kind":1`, "needs an apiVersion, a kind and a name"},
		{`"/data/url"`, `"/data/nope"`, "must point at a string"},
		{`"/data/url"`, `"/metadata/name"`, "must be known early"},
		{`containers/0/image`, `containers/7/image`, "must point at a string"},
		{`"type":"string"`, `"type":"int"`, "must point at a string"},
		{`"kind":"secret"`, `"kind":"other"`, `"other" names nothing`},
		{`"resource":"web","object":1`, `"resource":"web","object":3`, `"digest" names nothing`},
		{`"resource":"web","object":2`, `"resource":"web","object":-1`, `"address" names nothing`},
		{`"kind":"image","resource":"web"`, `"kind":"image","resource":"cache"`, `"image" names nothing`},
		{`"dependsOn":["settings","web"],`, ``, `names nothing`},
		{`"name":"Chart.yaml"`, `"name":"../Chart.yaml"`, "not a path inside"},
		{`"context":"./app",`, ``, "one of main and context"},
	} {
		_, err := schema.ReadPlan([]byte(strings.Replace(compact.String(), c.old, c.edit, 1)))
		if err == nil || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%s as %s: got %v, want %q", c.old, c.edit, err, c.words)
		}
	}
}

func FuzzReadPlan(f *testing.F) {
	f.Add(firstPlan(f))
	f.Add([]byte(`{"version":1,"stack":"a","stage":"b","state":{"namespace":"c"},"resources":[{"id":"a","namespace":"n","fingerprint":"f","objects":[` +
		`{"body":{"apiVersion":"v1","kind":"A","metadata":{"name":"a"},"a":["b"]},"holes":[{"pointer":"/a/0","type":"string","parts":[{"kind":"secret","text":"A"}]}]}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		plan, err := schema.ReadPlan(data)
		if err != nil {
			return
		}
		saved, err := json.Marshal(plan)
		if err == nil {
			_, err = schema.ReadPlan(saved)
		}
		if err != nil {
			t.Errorf("a plan that was read cannot be saved and read again: %v", err)
		}
	})
}
