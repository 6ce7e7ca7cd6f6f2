package collector

import "testing"

func TestGrowthPercent(t *testing.T) {
	for liveMiB, want := range map[int64]int{0: 800, 18: 100, 60: 50, 64: 250, 112: 100, 160: 40, 900: 25} {
		if got := growthPercent(liveMiB << 20); got != want {
			t.Errorf("with %d MiB live, got %d%%, want %d%%", liveMiB, got, want)
		}
	}
}
