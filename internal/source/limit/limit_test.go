package limit

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
)

var testJob = NewJob("test", func(task string, ask Ask) (string, error) {
	switch task {
	case "spin":
		for n := 0; ; n++ {
			_ = strconv.Itoa(n)
		}
	case "double":
		text := "x"
		for len(text) < 1<<30 { // an end, so that a broken limit does not take the machine
			text += text
		}
		return "", nil
	case "recurse":
		return strconv.Itoa(recurse(0)), nil
	case "panic":
		panic("on purpose")
	case "pid":
		return strconv.Itoa(os.Getpid()), nil
	case "ask, then hang":
		_, _ = ask([]byte(task))
		select {}
	}
	answer, err := ask([]byte(task))
	return string(answer), err
})

func init() { testJob.Serve() }

func recurse(depth int) int {
	if depth < 0 {
		return 0
	}
	return recurse(depth+1) + 1
}

func TestAJobPastALimitFailsAndTheNextOneRuns(t *testing.T) {
	for _, c := range []struct{ task, variable, value, want string }{
		{"spin", TimeVariable, "1", "went past the limit of 1s of processor time"},
		{"double", MemoryVariable, "32", "went past the limit of 32 MiB of memory"},
		{"recurse", MemoryVariable, "", "went past the limit on nesting"},
		{"panic", MemoryVariable, "", "crashed: panic: on purpose"},
	} {
		t.Run(c.task, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			_, err := testJob.Run(t.Context(), c.task, nil)
			if err == nil || !strings.HasPrefix(err.Error(), c.want) || errors.Is(err, ErrExceeded) == (c.task == "panic") {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if _, err := testJob.Run(t.Context(), "pid", nil); err != nil {
				t.Errorf("the next job: %v", err)
			}
		})
	}
}

func TestAJobAsksItsCallerAndKeepsItsWorker(t *testing.T) {
	first, _ := testJob.Run(t.Context(), "pid", nil)
	got, err := testJob.Run(t.Context(), "ping \xff", func(question []byte) ([]byte, error) { return append(question, '!'), nil })
	if got != "ping \xff!" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_, err = testJob.Run(t.Context(), "ping", func([]byte) ([]byte, error) { return nil, errors.New("no answer") })
	if err == nil || err.Error() != "no answer" {
		t.Errorf("got %v, want the caller's error", err)
	}
	if last, _ := testJob.Run(t.Context(), "pid", nil); last != first || last == strconv.Itoa(os.Getpid()) {
		t.Errorf("ran in the processes %s and %s, want one worker", first, last)
	}
}

func TestAWorkerThatDiedWhileIdleIsReplaced(t *testing.T) {
	first, _ := testJob.Run(t.Context(), "pid", nil)
	idle := <-testJob.pool.idle
	idle.kill()
	testJob.pool.idle <- idle
	if next, err := testJob.Run(t.Context(), "pid", nil); err != nil || next == first {
		t.Errorf("after %s died, got %q, %v", first, next, err)
	}
}

func TestNoJobStartsAfterOneWentPastALimit(t *testing.T) {
	ctx := GivingUp(t.Context())
	if _, err := testJob.Run(ctx, "recurse", nil); !errors.Is(err, ErrExceeded) {
		t.Fatal(err)
	}
	if _, err := testJob.Run(ctx, "pid", nil); !errors.Is(err, errGivenUp) {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptStopsTheWork(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := testJob.Run(ctx, "ask, then hang", func([]byte) ([]byte, error) { cancel(); return nil, nil })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestABadLimitIsNamed(t *testing.T) {
	t.Setenv(MemoryVariable, "2GB")
	if _, err := testJob.Run(t.Context(), "pid", nil); err == nil || !strings.Contains(err.Error(), MemoryVariable) {
		t.Errorf("got %v", err)
	}
}
