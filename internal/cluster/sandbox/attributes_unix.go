//go:build unix && !linux

package sandbox

import "syscall"

// processAttributes leaves a tied process in our process group, where an interrupt reaches it.
func processAttributes(tied bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: !tied}
}
