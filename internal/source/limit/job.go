package limit

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
)

// Job is a function that runs in a worker: a copy of this program, which is killed at a limit.
// In and Out travel by encoding/gob, and an error travels as its text.
type Job[In, Out any] struct {
	name string
	do   func(In, Ask) (Out, error)
	pool *pool
}

// Ask lets a job put a question to its caller.
type Ask func(question []byte) (answer []byte, err error)

func init() {
	// The containers of a chart's values and of an object's body.
	gob.Register(map[string]any{})
	gob.Register([]any{})
}

// NewJob defines a job, whose name must be unique. Call its Serve from an init function.
func NewJob[In, Out any](name string, do func(In, Ask) (Out, error)) Job[In, Out] {
	return Job[In, Out]{name, do, newPool(name)}
}

type request[In any] struct {
	Limits usage
	Input  In
}

// report is a worker's question, or else the end of its job.
type report[Out any] struct {
	Question []byte
	Output   Out
	Error    string
	Exceeded bool
}

type reply struct {
	Answer []byte
	Error  string
}

// Run does the job in a worker, and stops it when ctx ends. answer may be nil if the job asks nothing.
func (j Job[In, Out]) Run(ctx context.Context, input In, answer Ask) (none Out, _ error) {
	most, err := limits()
	if err != nil {
		return none, err
	}
	for {
		w, err := j.pool.take(ctx)
		if err != nil {
			return none, err
		}
		if hasGivenUp(ctx) {
			j.pool.release(w, true)
			return none, errGivenUp
		}
		wasIdle := w.hasIdled
		output, err := j.runIn(ctx, w, request[In]{most, input}, answer)
		giveUpAfter(ctx, err)
		// A worker can die while it is idle, as when the system runs short of memory. The job then goes to another.
		if !wasIdle || !errors.Is(err, errNotAccepted) {
			return output, err
		}
	}
}

var errNotAccepted = errors.New("its worker process did not accept the job")

func (j Job[In, Out]) runIn(ctx context.Context, w *worker, r request[In], answer Ask) (none Out, _ error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go w.watchMemory(ctx, r.Limits, stop)
	spare := context.AfterFunc(ctx, w.kill)
	var last report[Out]
	err := w.offer(r)
	isAccepted := err == nil
	if isAccepted {
		last, err = converse[Out](w, answer)
	}
	killed := !spare()
	j.pool.release(w, !killed && err == nil && !last.Exceeded)
	switch {
	case killed:
		return none, context.Cause(ctx)
	case !isAccepted:
		return none, fmt.Errorf("%w: %w", errNotAccepted, w.crash(err))
	case err != nil:
		return none, w.crash(err)
	case last.Exceeded:
		return none, fmt.Errorf("%w%s", ErrExceeded, strings.TrimPrefix(last.Error, ErrExceeded.Error()))
	}
	return last.Output, errorOf(last.Error)
}

// WarmUp starts a worker if there is none, so that it is ready by the first Run.
func (j Job[In, Out]) WarmUp() {
	j.pool.warmUp.Do(func() {
		if w, err := j.pool.take(context.Background()); err == nil { // Run reports a worker that cannot start
			j.pool.release(w, true)
		}
	})
}

// accepted is a worker's first reply to a request.
const accepted = true

// offer sends a request, and waits until the worker has accepted it.
func (w *worker) offer(request any) error {
	if err := w.in.Encode(request); err != nil {
		return err
	}
	return w.out.Decode(new(accepted))
}

// converse answers the worker's questions until its last report.
func converse[Out any](w *worker, answer Ask) (report[Out], error) {
	for {
		var r report[Out]
		if err := w.out.Decode(&r); err != nil || r.Question == nil {
			return r, err
		}
		text, err := answer(r.Question)
		if err := w.in.Encode(reply{text, textOf(err)}); err != nil {
			return r, err
		}
	}
}

// idleAfter is when a worker with no job gives back its memory. An apply may go on for long after its renders.
const idleAfter = 100 * time.Millisecond

// Serve returns at once, unless this process was started as the job's worker. It then does
// the job on request until its parent is gone, and exits, so the program's main never runs.
func (j Job[In, Out]) Serve() {
	if os.Getenv(WorkerVariable) != j.name {
		return
	}
	// A terminal interrupts the worker too, but the parent decides when it stops.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	// With more threads the collector would use up the processor time, and with fewer it would starve the watch.
	runtime.GOMAXPROCS(4)
	// Collecting counts against the time limit. The memory limit, set for each job, still bounds the heap.
	debug.SetGCPercent(200)
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout) //nolint:forbidigo // a pipe to the parent
	ask := func(question []byte) ([]byte, error) {
		var r reply
		if err := errors.Join(out.Encode(report[Out]{Question: question}), in.Decode(&r)); err != nil {
			os.Exit(1)
		}
		return r.Answer, errorOf(r.Error)
	}
	for {
		var r request[In]
		whenIdle := time.AfterFunc(idleAfter, debug.FreeOSMemory)
		if in.Decode(&r) != nil {
			os.Exit(0)
		}
		whenIdle.Stop()
		if out.Encode(accepted) != nil {
			os.Exit(1)
		}
		// Garbage must not count against the limit.
		debug.SetMemoryLimit(r.Limits.Memory)
		start := processorTime()
		output, err := watch(func() (Out, error) { return j.do(r.Input, ask) }, func() error { return r.Limits.check(usedSince(start)) })
		exceeded := errors.Is(err, ErrExceeded)
		if err := out.Encode(report[Out]{Output: output, Error: textOf(err), Exceeded: exceeded}); err != nil {
			panic(err)
		}
		if exceeded {
			os.Exit(1)
		}
	}
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func errorOf(text string) error {
	if text == "" {
		return nil
	}
	return errors.New(text)
}
