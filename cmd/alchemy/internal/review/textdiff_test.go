package review

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEditsLeadFromOneTextToTheOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"", " ", "+", "-a", "@@ -9", "--- x", `\ No newline`, "b", "c", "d", "e", "f", "g", "h"}
	for range 2000 {
		before := make([]string, random.IntN(30))
		for i := range before {
			before[i] = words[random.IntN(len(words))]
		}
		after := slices.Clone(before)
		for range random.IntN(4) {
			at := random.IntN(len(after) + 1)
			after = slices.Replace(after, at, min(at+random.IntN(3), len(after)), words[:random.IntN(len(words))]...)
		}
		got := slices.Clone(before)
		for _, e := range slices.Backward(editsBetween(before, after)) {
			got = slices.Replace(got, e.from, e.to, e.added...)
		}
		if !slices.Equal(got, after) {
			t.Fatalf("from %q to %q, the edits give %q", before, after, got)
		}
	}
}
