package object

import (
	"flag"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"
)

func TestAKindIsMatchedWithItsGroup(t *testing.T) {
	knative, other := schema.GroupKind{Group: "serving.knative.dev", Kind: "Service"}, schema.GroupKind{Kind: "Endpoints"}
	if Level(knative) != Level(other) || Level(knative) <= Level(Deployment) {
		t.Errorf("a Knative Service is at level %d", Level(knative))
	}
}

func TestInferredEdgesNeverMakeACycle(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		ids := []string{"a", "b", "c", "d", "e"}
		written := map[string][]string{}
		var declared []Declared
		for n, id := range ids {
			if n > 0 {
				written[id] = rapid.SliceOfN(rapid.SampledFrom(ids[:n]), 0, 2).Draw(t, "edges")
			}
			namespace := rapid.SampledFrom(ids).Draw(t, "namespace")
			declared = append(declared, Declared{Resource: id, Key: NamespaceKey(id)}, Declared{Resource: id, Key: Key{Kind: "ConfigMap", Namespace: namespace, Name: id}})
		}
		relations := Relate(written, declared)
		order := Order(ids, relations.Edges)
		for id, edges := range relations.Edges {
			for _, first := range edges {
				if slices.Index(order, first) >= slices.Index(order, id) {
					t.Fatalf("%s follows %s, in the order %v", id, first, order)
				}
			}
		}
		for _, m := range declared {
			declarer := m.Key.Namespace
			early := slices.ContainsFunc(relations.Early[m.Resource], func(e Declared) bool { return e.Resource == declarer })
			if declarer != "" && declarer != m.Resource && !early && !slices.Contains(relations.Edges[m.Resource], declarer) {
				t.Fatal(m.Key, "may be applied before its Namespace")
			}
		}
	})
}
