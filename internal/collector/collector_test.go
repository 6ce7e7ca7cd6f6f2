package collector

import "testing"

func TestGrowthPercent(t *testing.T) {
	for liveMiB, want := range map[int64]int{0: 1600, 32: 400, 112: 100, 160: 40, 900: 33} {
		if got := growthPercent(liveMiB << 20); got != want {
			t.Errorf("with %d MiB live, got %d%%, want %d%%", liveMiB, got, want)
		}
	}
}
