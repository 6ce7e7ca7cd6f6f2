package collector

import "testing"

func TestGrowthPercent(t *testing.T) {
	for liveMiB, want := range map[int64]int{0: 800, 18: 100, 60: 50, 64: 250, 112: 100, 160: 40, 256: 50, 1280: 90} {
		if got := growthPercent(liveMiB << 20); got != want {
			t.Errorf("with %d MiB live, got %d%%, want %d%%", liveMiB, got, want)
		}
	}
}

func TestTheMemoryLimitGivesWayToALargerHeap(t *testing.T) {
	for liveMB, wantMB := range map[int64]int64{0: 1750, 1000: 1750, 1200: 1800, 4000: 6000} {
		if got := memoryLimit(liveMB*1e6) / 1e6; got != wantMB {
			t.Errorf("with %d MB live, got %d MB, want %d MB", liveMB, got, wantMB)
		}
	}
}
