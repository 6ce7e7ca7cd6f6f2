package fields

import (
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestEqualAgreesWithDeepEqual(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		a, b := randomValue(r, 2), randomValue(r, 2)
		if got := equal(a, b); got != reflect.DeepEqual(a, b) || !equal(a, a) {
			t.Fatalf("equal(%#v, %#v) = %t, and %t of the first and itself", a, b, got, equal(a, a))
		}
	}
}
