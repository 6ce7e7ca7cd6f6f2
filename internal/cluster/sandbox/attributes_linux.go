package sandbox

import "syscall"

func processAttributes(tied bool) *syscall.SysProcAttr {
	if tied {
		return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	}
	return &syscall.SysProcAttr{Setsid: true}
}
