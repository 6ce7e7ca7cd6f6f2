package sandbox

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// processAttributes leaves a tied process on our console, where an interrupt reaches it.
func processAttributes(tied bool) *syscall.SysProcAttr {
	if tied {
		return nil
	}
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
