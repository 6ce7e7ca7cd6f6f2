// Package limit bounds the time and memory of users' code, such as a chart's templates.
// The libraries that run such code cannot be told to stop.
package limit

import (
	"errors"
	"fmt"
	"os"
	"runtime/metrics"
	"strconv"
	"time"
)

// The environment variables that change the limits.
const (
	TimeVariable   = "ALCHEMY_LIMIT_SECONDS"
	MemoryVariable = "ALCHEMY_LIMIT_MIB"
)

const (
	defaultSeconds = 15
	defaultMiB     = 1024
	// maxStack is well below the 1 GB at which Go ends the whole process.
	maxStack = 128 << 20
)

// ErrExceeded is in the error of work that went past a limit.
var ErrExceeded = errors.New("went past the limit")

// usage is an amount of what is limited. Time is processor time, so that a busy machine changes no result.
type usage struct {
	Time          time.Duration
	Memory, Stack int64
}

func limits() (usage, error) {
	seconds, badTime := setting(TimeVariable, defaultSeconds)
	mib, badMemory := setting(MemoryVariable, defaultMiB)
	return usage{time.Duration(seconds) * time.Second, mib << 20, maxStack}, errors.Join(badTime, badMemory)
}

func setting(variable string, fallback int64) (int64, error) {
	text := os.Getenv(variable)
	if text == "" {
		return fallback, nil
	}
	number, err := strconv.ParseInt(text, 10, 32)
	if err != nil || number < 1 {
		return 0, fmt.Errorf("%s must be a whole number above 0, not %q", variable, text)
	}
	return number, nil
}

// usedSince is the memory that this process holds, and its processor time since start.
func usedSince(start time.Duration) usage {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return usage{processorTime() - start, int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())}
}

// check fails if spent is past one of the limits.
func (most usage) check(spent usage) error {
	switch {
	case spent.Stack > most.Stack:
		return fmt.Errorf("%w on nesting: look for something that calls or holds itself", ErrExceeded)
	case spent.Memory > most.Memory:
		return fmt.Errorf("%w of %d MiB of memory: look for something that calls itself or keeps growing, or raise %s", ErrExceeded, most.Memory>>20, MemoryVariable)
	case spent.Time > most.Time:
		return fmt.Errorf("%w of %s of processor time: look for a loop that does not end, or raise %s", ErrExceeded, most.Time, TimeVariable)
	}
	return nil
}

// watch returns the result of work, or the first error of check. In that case the work is still running.
func watch[T any](work func() (T, error), check func() error) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return result, err
		case <-ticker.C:
			if err := check(); err != nil {
				return none, err
			}
		}
	}
}
