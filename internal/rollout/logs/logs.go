// Package logs merges the logs of workloads' pods.
package logs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/rollout"
)

// parallelReads is how many logs are fetched at once.
const parallelReads = 16

// Options say which lines are wanted, and where they go.
type Options struct {
	// Follow goes on with new lines, new pods and restarted containers, until every target has ended.
	Follow bool
	// Previous reads each container's run before the current one.
	Previous bool
	// Tail, if set, is how many of each container's last lines to start with.
	Tail *int64
	// RetryTimeout is how long to retry a server that fails to list the pods.
	RetryTimeout time.Duration
	// Line and Warn are never called concurrently.
	Line func(Line)
	Warn func(string)
}

// Read merges the logs of every container of the targets' pods, in the order of time.
func Read(ctx context.Context, config *rest.Config, client *kube.Client, targets []rollout.Target, o Options) error {
	cache, err := rollout.NewCache(config, client)
	if err != nil {
		return err
	}
	defer cache.Close()
	r := &reader{cache: cache, options: o, runs: runs{}}
	for _, t := range targets {
		if t.HasPods() {
			r.workloads = append(r.workloads, &workload{Tracker: cache.Track(t)})
		}
	}
	ended, err := r.start(ctx)
	if err != nil {
		return err
	}
	if len(r.runs) == 0 && (ended || !o.Follow) {
		if o.Previous {
			return errors.New("no container has been restarted, so there is no previous log")
		}
		return errors.New("no container has started, so there is no log; `alchemy status` says why")
	}
	err = r.backlog(ctx)
	if !o.Follow || ended {
		return err
	}
	if err != nil {
		o.Warn(err.Error())
	}
	return r.follow(ctx)
}

type reader struct {
	cache     *rollout.Cache
	options   Options
	workloads []*workload
	// mu guards the runs, and the calls of Line and Warn.
	mu   sync.Mutex
	runs runs
}

// start is the first findRuns, with retries.
func (r *reader) start(ctx context.Context) (ended bool, err error) {
	deadline := time.Now().Add(r.options.RetryTimeout)
	err = r.cache.Poll(ctx, func() (bool, error) {
		var err error
		if ended, err = r.findRuns(ctx); err == nil || errors.Is(err, rollout.ErrForbidden) || time.Now().After(deadline) {
			return true, err
		}
		r.options.Warn("retrying: " + err.Error())
		return false, nil
	})
	return ended, err
}

// findRuns brings the runs up to date with the pods, and reports whether no more can come.
func (r *reader) findRuns(ctx context.Context) (ended bool, err error) {
	var pods []*corev1.Pod
	ended = true
	for _, w := range r.workloads {
		if err := w.refresh(ctx, r.cache); err != nil {
			return false, err
		}
		pods, ended = append(pods, w.pods...), ended && w.ended
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runs.update(pods, r.options.Previous)
	return ended, nil
}

// backlog prints what has been logged so far. One log that cannot be read does not hide the others.
func (r *reader) backlog(ctx context.Context) error {
	var all []Line
	var failures []error
	var readers errgroup.Group
	readers.SetLimit(parallelReads)
	for _, run := range r.runs {
		run.tail = r.options.Tail
		readers.Go(func() error {
			err := r.read(ctx, run, false, func(line Line) { all = append(all, line) })
			r.mu.Lock()
			defer r.mu.Unlock()
			failures = append(failures, err)
			return nil
		})
	}
	_ = readers.Wait() // the readers report through failures
	slices.SortStableFunc(all, func(a, b Line) int { return a.Time.Compare(b.Time) })
	for _, line := range all {
		r.options.Line(line)
	}
	return errors.Join(failures...)
}

// follow keeps a stream open for each run, and reopens one that broke.
func (r *reader) follow(ctx context.Context) error {
	var streams sync.WaitGroup
	defer streams.Wait()
	return r.cache.Poll(ctx, func() (bool, error) {
		ended, err := r.findRuns(ctx)
		r.mu.Lock()
		defer r.mu.Unlock()
		if err != nil && ctx.Err() == nil {
			r.options.Warn("retrying: " + err.Error())
		}
		for _, run := range r.runs {
			if run.needsStream() {
				run.streaming = true
				streams.Go(func() { r.stream(ctx, run) })
			}
		}
		return ended, nil
	})
}

func (r *reader) stream(ctx context.Context, run *run) {
	err := r.read(ctx, run, true, r.options.Line)
	r.mu.Lock()
	defer r.mu.Unlock()
	run.streaming, run.closed = false, time.Now()
	if err != nil && ctx.Err() == nil {
		r.options.Warn(err.Error())
	}
}
