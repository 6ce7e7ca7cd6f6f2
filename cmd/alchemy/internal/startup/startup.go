// Package startup spares a short command its garbage collections. The libraries keep most of what they
// allocate as they initialize, so collecting a small heap only adds a third to the processor time.
package startup

// MinimumHeap is never touched, so it takes no memory, but the collector counts it when it sets its next goal.
// This package imports nothing, so Go initializes it before most libraries.
var MinimumHeap = make([]byte, size)

// size is no constant, so that the slice is allocated on the heap and not at link time.
var size = 16 << 20
