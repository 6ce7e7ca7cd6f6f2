package limit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	// WorkerVariable names the job that a process was started for.
	WorkerVariable = "ALCHEMY_WORKER"
	maxWorkers     = 4
)

// pool keeps a job's workers between runs, since starting one takes longer than most runs.
type pool struct {
	job    string
	busy   chan struct{}
	idle   chan *worker
	warmUp sync.Once
}

func newPool(job string) *pool {
	return &pool{job: job, busy: make(chan struct{}, maxWorkers), idle: make(chan *worker, maxWorkers)}
}

func (p *pool) take(ctx context.Context) (*worker, error) {
	select {
	case p.busy <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	select {
	case w := <-p.idle:
		return w, nil
	default:
	}
	w, err := startWorker(p.job)
	if err != nil {
		<-p.busy
		return nil, fmt.Errorf("could not start its worker process: %w", err)
	}
	return w, nil
}

func (p *pool) release(w *worker, reusable bool) {
	if reusable {
		w.hasIdled = true
		p.idle <- w
	} else {
		w.kill()
		_ = w.process.Wait() // it was killed
	}
	<-p.busy
}

// worker is a process that does one job at a time. It exits when its standard input is closed.
type worker struct {
	process *exec.Cmd
	in      *gob.Encoder
	out     *gob.Decoder
	stderr  bytes.Buffer
	// hasIdled is false for a worker that was started for the current job.
	hasIdled bool
}

func startWorker(job string) (*worker, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	w := &worker{process: exec.Command(binary)}
	w.process.Env, w.process.Stderr = append(os.Environ(), WorkerVariable+"="+job), &w.stderr
	in, err := w.process.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := w.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	w.in, w.out = gob.NewEncoder(in), gob.NewDecoder(out)
	return w, w.process.Start()
}

func (w *worker) kill() { _ = w.process.Process.Kill() }

// watchMemory calls stop if the worker grows well past its limit. The worker also watches itself, but Go
// can pause all of it for as long as one huge copy takes. Only Linux tells another process's size this way.
func (w *worker) watchMemory(ctx context.Context, most usage, stop func(error)) {
	// The margin is for the program itself, and for memory that Go has freed and not yet given back.
	const margin = 256 << 20
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		var size, resident int64
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", w.process.Process.Pid))
		if _, err := fmt.Sscan(string(text), &size, &resident); err != nil {
			return
		}
		if err := most.check(usage{Memory: resident*int64(os.Getpagesize()) - margin}); err != nil {
			stop(err)
		}
	}
}

// crash explains why a worker that has ended broke off. Go's first line gives the cause, such as no memory.
func (w *worker) crash(err error) error {
	cause, _, _ := strings.Cut(w.stderr.String(), "\n")
	return fmt.Errorf("crashed: %s", cmp.Or(cause, fmt.Sprintf("%s (%s)", w.process.ProcessState, err)))
}
