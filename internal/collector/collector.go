// Package collector paces Go's garbage collector for the alchemy program. Setting GOGC switches it off.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// This package needs next to nothing, so Go starts it before the libraries. They keep most of what
// they allocate as they start, and collecting meanwhile would take a quarter of a short command's time.
func init() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(growthPercent(0))
	}
}

// Pace sets how far the heap may grow before the next collection. Go's default,
// to let it double, collects all the time for a small stack and wastes memory on a large one.
func Pace() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(int64(live[0].Value.Uint64())))
	// The cleanup runs after the next collection.
	runtime.AddCleanup(new(*byte), func(struct{}) { Pace() }, struct{}{})
}

// growthPercent allows 64 MiB or a third, whichever is more. Up to 224 MiB it allows
// four times the live heap, so that a large build spends no larger a share on collecting than a small one.
func growthPercent(live int64) int {
	const headroom, roomy, smallestHeap = 64 << 20, 224 << 20, 4 << 20
	live = max(live, smallestHeap)
	return int(100 * max(live/3, headroom, min(4*live, roomy-live)) / live)
}
