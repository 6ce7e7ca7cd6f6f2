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

// randomValue picks from so few values that two bodies often have equal parts, and parts that only look equal.
func randomValue(r *rand.Rand, depth int) any {
	leaves := []any{nil, "", "1", int64(1), 1.0, false, map[string]any(nil), []any(nil)}
	switch choice := r.IntN(3); {
	case depth == 0 || choice == 0:
		return leaves[r.IntN(len(leaves))]
	case choice == 1:
		return randomBody(r, depth-1)
	}
	entries := []any{}
	for range r.IntN(3) {
		entries = append(entries, randomValue(r, depth-1))
	}
	return entries
}

func randomBody(r *rand.Rand, depth int) map[string]any {
	body := map[string]any{}
	for range r.IntN(3) {
		body[[]string{"a", "b"}[r.IntN(2)]] = randomValue(r, depth)
	}
	return body
}
