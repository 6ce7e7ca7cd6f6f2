package fields

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
)

func TestAPoolChangesNoValue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var pool Pool
	var bodies, want []map[string]any
	for range 20_000 {
		body := randomBody(r, 3)
		want = append(want, runtime.DeepCopyJSON(body))
		bodies = append(bodies, pool.Add(body))
	}
	for n := range bodies {
		if !reflect.DeepEqual(bodies[n], want[n]) {
			t.Fatalf("%#v became %#v", want[n], bodies[n])
		}
	}
}

func TestAPoolHoldsEqualPartsOnceWhereverTheyAre(t *testing.T) {
	labels := func() map[string]any { return map[string]any{"app": "web", "tier": "front"} }
	var pool Pool
	first, second := pool.Add(map[string]any{"labels": labels()}), pool.Add(map[string]any{"selectors": []any{labels()}})
	if reflect.ValueOf(first["labels"]).Pointer() != reflect.ValueOf(second["selectors"].([]any)[0]).Pointer() {
		t.Error("the equal labels are two maps")
	}
}
