package rollout

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LogLine is one line that a container wrote. It is neither masked nor escaped.
type LogLine struct {
	Time      time.Time `json:"time"`
	Pod       string    `json:"pod"`
	Container string    `json:"container"`
	Text      string    `json:"text"`
}

// A run is one life of a container, from its start to its exit.
type run struct {
	namespace, pod, container string
	// exited runs write no more, and previous ones are no longer their container's latest.
	exited, previous bool
	tail             *int64
	// last is the time of the last line that was passed on.
	last time.Time
	// drained means that there is nothing more to read.
	drained, streaming bool
	closed             time.Time
}

func (run *run) isDue() bool {
	return !run.drained && !run.streaming && (run.exited || time.Since(run.closed) >= readGap)
}

func (r *logReader) addRuns(pod *corev1.Pod) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, status := range containerStatuses(pod) {
		ranBefore := status.LastTerminationState.Terminated != nil
		if r.options.Previous && !ranBefore || status.State.Running == nil && status.State.Terminated == nil && !ranBefore {
			continue
		}
		key := func(restarts int32) string { return fmt.Sprint(pod.UID, "/", status.Name, "/", restarts) }
		if earlier := r.runs[key(status.RestartCount-1)]; earlier != nil {
			earlier.exited, earlier.previous = true, true
		}
		latest := key(status.RestartCount)
		if r.runs[latest] == nil {
			r.runs[latest] = &run{namespace: pod.Namespace, pod: pod.Name, container: status.Name, previous: r.options.Previous}
		}
		r.runs[latest].exited = status.State.Running == nil
	}
}

// read passes on the run's lines that come after its last one.
func (r *logReader) read(ctx context.Context, run *run, follow bool, pass func(LogLine)) error {
	r.mu.Lock()
	after, exited := run.last, run.exited
	options := &corev1.PodLogOptions{Container: run.container, Follow: follow, Previous: run.previous, Timestamps: true, TailLines: run.tail}
	r.mu.Unlock()
	if !after.IsZero() {
		options.SinceTime, options.TailLines = &metav1.Time{Time: after}, nil
	}
	stream, err := r.judge.client.CoreV1().Pods(run.namespace).GetLogs(run.pod, options).Stream(ctx)
	if err == nil {
		defer stream.Close()
		err = eachLine(stream, func(when time.Time, text string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			if when.After(after) {
				run.last = when
				pass(LogLine{Time: when, Pod: run.pod, Container: run.container, Text: text})
			}
		})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	run.drained = exited || apierrors.IsNotFound(err) || apierrors.IsForbidden(err)
	// A pod that has just gone is no fault: in a rollout they all do.
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("the log of %s/%s: %w", run.pod, run.container, err)
	}
	return nil
}

// eachLine takes lines of any length. A line with no time is the kubelet's excuse for having no log.
func eachLine(stream io.Reader, visit func(time.Time, string)) error {
	reader := bufio.NewReader(stream)
	for {
		line, err := reader.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if line != "" {
			stamp, text, _ := strings.Cut(line, " ")
			when, err := time.Parse(time.RFC3339Nano, stamp)
			if err != nil {
				return errors.New(strings.TrimSpace(line))
			}
			visit(when, strings.TrimRight(text, "\r\n"))
		}
		if err != nil {
			return nil
		}
	}
}
