package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector lets the heap grow by 64 MiB or by a third between collections, whichever is more.
// Go's default, to let it double, collects all the time for a small stack and wastes memory on a large one.
func paceCollector() {
	const headroom, smallestHeap = 64 << 20, 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(33, 100*headroom/max(live[0].Value.Uint64(), smallestHeap))))
	// The cleanup runs after the next collection.
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}
