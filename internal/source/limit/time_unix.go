//go:build unix

package limit

import (
	"syscall"
	"time"
)

func processorTime() time.Duration {
	var spent syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &spent) // fails only for a wrong argument
	return time.Duration(spent.Utime.Nano() + spent.Stime.Nano())
}
