// Package collector paces Go's garbage collector for the alchemy program.
// Setting GOGC switches it off, and GOMEMLIMIT replaces its memory limit.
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

// Pace sets how far the heap may grow before the next collection. Go's default, to let it double,
// collects all the time for a small stack and wastes memory on a very large one.
func Pace() {
	pace(func(live int64) {
		debug.SetGCPercent(growthPercent(live))
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(memoryLimit(live))
		}
	})
}

// PaceWorker is Pace for a worker, whose memory has a limit of its own, and whose processor time is short.
func PaceWorker() { pace(func(live int64) { debug.SetGCPercent(workerGrowthPercent(live)) }) }

// pace calls set with the size of the live heap, now and after each collection.
func pace(set func(live int64)) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	set(int64(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), pace, set)
}

// small is a heap of a size that a large chart stays under.
const small = 64 << 20

// growthPercent lets a small heap grow to 36 MiB, or by half. A larger one may grow to 224 MiB, or by 64. A very large one
// may nearly double, so that a stack of any size spends about the same share of its time on collecting.
func growthPercent(live int64) int {
	const smallest, snug, roomy = 4 << 20, 36 << 20, 224 << 20
	live = max(live, smallest)
	growth := max(roomy-live, small, live-2*small)
	if live < small {
		growth = max(snug-live, live/2)
	}
	return int(100 * growth / live)
}

// memoryLimit keeps the largest stack's run within 2 GB, with the program's own code. It gives way
// to a heap that needs more, which Go would otherwise collect without end.
func memoryLimit(live int64) int64 { return max(1750e6, live*3/2) }

func workerGrowthPercent(live int64) int {
	if live < small {
		return growthPercent(live)
	}
	return 400
}
