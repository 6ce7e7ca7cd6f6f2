package chart

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"helm.sh/helm/v3/pkg/releaseutil"
)

func TestOutputIsSplitAsHelmSplitsIt(t *testing.T) {
	scraps := []string{"---", "---", "\n", "\n", "\r\n", " ", "\t", "\f", "\v", "\u00a0", "-", "a: b", "# c"}
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		output := ""
		for range r.IntN(12) {
			output += scraps[r.IntN(len(scraps))]
		}
		var want []string
		helms := releaseutil.SplitManifests(output)
		for n := range len(helms) {
			if piece := helms[fmt.Sprint("manifest-", n)]; piece != "" {
				want = append(want, piece)
			}
		}
		if got := splitOutput(output); !slices.Equal(got, want) {
			t.Fatalf("%q gives %q, and with Helm %q", output, got, want)
		}
	}
}
