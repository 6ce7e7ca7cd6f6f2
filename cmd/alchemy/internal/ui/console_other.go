//go:build !windows

package ui

import "os"

// enableEscapes has nothing to do: only a Windows console has to be asked.
func enableEscapes(*os.File) bool { return true }
