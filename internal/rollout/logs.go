package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// logReaders is how many logs are fetched at once.
const logReaders = 16

// LogOptions say which lines are wanted, and where they go.
type LogOptions struct {
	// Follow goes on with new lines, new pods and new runs, until every target has ended.
	Follow bool
	// Previous reads each container's run before the current one.
	Previous bool
	// Tail, if set, is how many of each container's last lines to start with.
	Tail *int64
	// Patience is how long to retry a server that fails to list the pods.
	Patience time.Duration
	// Line and Warn are never called concurrently.
	Line func(LogLine)
	Warn func(string)
}

// Logs merges the logs of every container of the targets' pods, in the order of time.
func (j *Judge) Logs(ctx context.Context, targets []Target, o LogOptions) error {
	reader := &logReader{judge: j, options: o, runs: map[string]*run{}}
	subjects := subjectsOf(targets, Target.HasPods)
	giveUp := time.Now().Add(o.Patience)
	ended, err := reader.findRuns(ctx, subjects)
	for err != nil && !errors.Is(err, errRefused) && time.Now().Before(giveUp) && sleep(ctx, readGap) == nil {
		o.Warn("retrying: " + err.Error())
		ended, err = reader.findRuns(ctx, subjects)
	}
	if err != nil {
		return err
	}
	if len(reader.runs) == 0 && (ended || !o.Follow) {
		if o.Previous {
			return errors.New("no container has been restarted, so there is no previous log")
		}
		return errors.New("no container has started, so there is no log; `alchemy status` says why")
	}
	err = reader.backlog(ctx)
	if !o.Follow || ended {
		return err
	}
	if err != nil {
		o.Warn(err.Error())
	}
	return reader.follow(ctx, subjects)
}

type logReader struct {
	judge   *Judge
	options LogOptions
	// mu guards the runs' progress, and the calls of Line and Warn.
	mu   sync.Mutex
	runs map[string]*run
}

// findRuns adds the containers that have a log by now, and reports whether no more can come.
func (r *logReader) findRuns(ctx context.Context, subjects []*subject) (ended bool, err error) {
	ended = true
	for _, s := range subjects {
		found, known, err := r.judge.fetch(ctx, s)
		if err != nil {
			return false, fmt.Errorf("reading %s: %w", s.Target, err)
		}
		if known {
			s.finished = hasEnded(found)
		}
		ended = ended && s.finished
		sc := &statusCheck{judge: r.judge, subject: s}
		pods := sc.podsUnder(ctx, found)
		if len(sc.refused) > 0 {
			return false, fmt.Errorf("the list of %s in namespace %s: %w", sc.refused[0], s.Namespace, errRefused)
		}
		if sc.readErr != nil {
			return false, fmt.Errorf("reading the pods of %s: %w", s.Target, sc.readErr)
		}
		for _, pod := range pods {
			r.addRuns(pod)
		}
	}
	return ended, nil
}

func hasEnded(item metav1.Object) bool {
	switch item := item.(type) {
	case *batchv1.Job:
		return jobCondition(item, batchv1.JobComplete) != nil || jobCondition(item, batchv1.JobFailed) != nil
	case *corev1.Pod:
		return item.Status.Phase == corev1.PodSucceeded || item.Status.Phase == corev1.PodFailed
	}
	return item == nil
}

// podsUnder follows ownership, since another workload's pods may match the selector too.
func (sc *statusCheck) podsUnder(ctx context.Context, item metav1.Object) (pods []*corev1.Pod) {
	switch item := item.(type) {
	case nil:
	case *corev1.Pod:
		pods = append(pods, item)
	case *appsv1.Deployment:
		for _, set := range sc.replicaSets(ctx, item) {
			pods = append(pods, sc.pods(ctx, set)...)
		}
	case *batchv1.CronJob:
		for _, job := range childrenOf[*batchv1.Job](ctx, sc, batchv1.SchemeGroupVersion.WithResource("jobs"), item) {
			pods = append(pods, sc.pods(ctx, job)...)
		}
	default:
		pods = sc.pods(ctx, item)
	}
	return pods
}

// backlog prints what has been logged so far. One log that cannot be read does not hide the others.
func (r *logReader) backlog(ctx context.Context) error {
	var all []LogLine
	var failures []error
	var readers errgroup.Group
	readers.SetLimit(logReaders)
	for _, run := range r.runs {
		run.tail = r.options.Tail
		readers.Go(func() error {
			err := r.read(ctx, run, false, func(line LogLine) { all = append(all, line) })
			r.mu.Lock()
			defer r.mu.Unlock()
			failures = append(failures, err)
			return nil
		})
	}
	_ = readers.Wait() // the readers report through failures
	slices.SortStableFunc(all, func(a, b LogLine) int { return a.Time.Compare(b.Time) })
	for _, line := range all {
		r.options.Line(line)
	}
	return errors.Join(failures...)
}

// follow keeps a stream open for each run, and opens again one that broke.
func (r *logReader) follow(ctx context.Context, subjects []*subject) error {
	var streams sync.WaitGroup
	defer streams.Wait()
	for {
		changed := r.judge.nextChange()
		ended, err := r.findRuns(ctx, subjects)
		r.mu.Lock()
		if err != nil && ctx.Err() == nil {
			r.options.Warn("retrying: " + err.Error())
		}
		for _, run := range r.runs {
			if run.isDue() {
				run.streaming = true
				streams.Go(func() { r.stream(ctx, run) })
			}
		}
		r.mu.Unlock()
		if ended {
			return nil
		}
		if err := waitForChange(ctx, changed); err != nil {
			return err
		}
	}
}

func (r *logReader) stream(ctx context.Context, run *run) {
	err := r.read(ctx, run, true, r.options.Line)
	r.mu.Lock()
	defer r.mu.Unlock()
	run.streaming, run.closed = false, time.Now()
	if err != nil && ctx.Err() == nil {
		r.options.Warn(err.Error())
	}
}
