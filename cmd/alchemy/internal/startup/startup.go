// Package startup holds the garbage collector back while the libraries initialize. They keep most of what
// they allocate, so collecting meanwhile only adds a third to a short command's processor time.
package startup

import "runtime/debug"

// This package imports almost nothing, so Go initializes it before most libraries.
var usualPercent = debug.SetGCPercent(800)

// Done restores the setting that the program started with.
func Done() { debug.SetGCPercent(usualPercent) }
