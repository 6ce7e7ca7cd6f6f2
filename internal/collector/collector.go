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
func Pace() { pace(growthPercent) }

// PaceWorker is Pace for a worker, whose memory has a limit of its own, and whose processor time is short.
func PaceWorker() { pace(workerGrowthPercent) }

func pace(percent func(live int64) int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percent(int64(live[0].Value.Uint64())))
	// The cleanup runs after the next collection.
	runtime.AddCleanup(new(*byte), pace, percent)
}

// small is a heap of a size that a large chart stays under.
const small = 64 << 20

// growthPercent lets a small heap grow to 36 MiB, or by half. A larger one may grow to 224 MiB, so that
// a large build spends little more of its time on collecting than a small one, and from there on by a quarter.
func growthPercent(live int64) int {
	const smallest, snug, roomy = 4 << 20, 36 << 20, 224 << 20
	live = max(live, smallest)
	growth := max(roomy-live, live/4, small)
	if live < small {
		growth = max(snug-live, live/2)
	}
	return int(100 * growth / live)
}

func workerGrowthPercent(live int64) int {
	if live < small {
		return growthPercent(live)
	}
	return 400
}
