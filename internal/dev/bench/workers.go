package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/alchemy/alchemy/internal/source/limit"
)

// watchWorkers samples the memory of a process together with its workers', until peak is called.
// Alchemy runs templates and CUE in copies of itself, which its own figure leaves out. Only Linux shows them.
func watchWorkers(pid int) (peak func() int64) {
	result := make(chan int64)
	go func() {
		var most int64
		for ticks := time.Tick(25 * time.Millisecond); ; {
			select {
			case <-ticks:
				most = max(most, memoryWithWorkers(pid))
			case result <- most:
				return
			}
		}
	}()
	return func() int64 { return <-result }
}

func memoryWithWorkers(pid int) int64 {
	total, _ := residentMemory(fmt.Sprint(pid))
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // the thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			// Until it has started its program, a child such as git shows all of its parent's memory as its own.
			if environment, _ := os.ReadFile("/proc/" + child + "/environ"); !bytes.Contains(environment, []byte(limit.WorkerVariable+"=")) {
				continue
			}
			// The program's own pages are in memory once, however many copies run.
			all, shared := residentMemory(child)
			total += all - shared
		}
	}
	return total
}

// residentMemory is zero for a process that has ended.
func residentMemory(pid string) (all, shared int64) {
	var size int64
	text, _ := os.ReadFile("/proc/" + pid + "/statm")
	_, _ = fmt.Sscan(string(text), &size, &all, &shared)
	return all * int64(os.Getpagesize()), shared * int64(os.Getpagesize())
}
