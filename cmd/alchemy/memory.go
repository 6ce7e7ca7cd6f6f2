package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector sets how far the heap may grow before the next collection. Go's default,
// to let it double, collects all the time for a small stack and wastes memory on a large one.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(int64(live[0].Value.Uint64())))
	// The cleanup runs after the next collection.
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

// growthPercent allows 64 MiB or a third, whichever is more. Up to 224 MiB it allows
// four times the live heap, so that a large build spends no larger a share on collecting than a small one.
func growthPercent(live int64) int {
	const headroom, roomy, smallestHeap = 64 << 20, 224 << 20, 4 << 20
	live = max(live, smallestHeap)
	return int(100 * max(live/3, headroom, min(4*live, roomy-live)) / live)
}
