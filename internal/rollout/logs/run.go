package logs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/alchemy/alchemy/internal/rollout"
)

// Line is one line that a container wrote. It is neither masked nor escaped.
type Line struct {
	Time      time.Time `json:"time"`
	Pod       string    `json:"pod"`
	Container string    `json:"container"`
	Text      string    `json:"text"`
}

// A run is one instance of a container, from its start to its exit.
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

func (run *run) needsStream() bool {
	return !run.drained && !run.streaming && (run.exited || time.Since(run.closed) >= rollout.ReadInterval)
}

type runKey struct {
	pod       types.UID
	container string
	restarts  int32
}

// runs has the runs that may still have something to read.
type runs map[runKey]*run

// update adds the containers that have a log by now. It forgets deleted pods, and earlier runs that have been read.
func (all runs) update(pods []*corev1.Pod, previous bool) {
	exists := map[types.UID]bool{}
	for _, pod := range pods {
		exists[pod.UID] = true
		for _, status := range rollout.ContainerStatuses(pod) {
			ranBefore := status.LastTerminationState.Terminated != nil
			if !ranBefore && (previous || status.State.Running == nil && status.State.Terminated == nil) {
				continue
			}
			if earlier := all[runKey{pod.UID, status.Name, status.RestartCount - 1}]; earlier != nil {
				earlier.exited, earlier.previous = true, true
			}
			latest := runKey{pod.UID, status.Name, status.RestartCount}
			if all[latest] == nil {
				all[latest] = &run{namespace: pod.Namespace, pod: pod.Name, container: status.Name, previous: previous}
			}
			all[latest].exited = status.State.Running == nil
		}
	}
	maps.DeleteFunc(all, func(key runKey, run *run) bool { return !exists[key.pod] || !previous && run.previous && run.drained })
}

// read passes on the run's lines that come after its last one.
func (r *reader) read(ctx context.Context, run *run, follow bool, pass func(Line)) error {
	r.mu.Lock()
	after, exited := run.last, run.exited
	options := &corev1.PodLogOptions{Container: run.container, Follow: follow, Previous: run.previous, Timestamps: true, TailLines: run.tail}
	r.mu.Unlock()
	if !after.IsZero() {
		options.SinceTime, options.TailLines = &metav1.Time{Time: after}, nil
	}
	stream, err := r.cache.Core.Pods(run.namespace).GetLogs(run.pod, options).Stream(ctx)
	if err == nil {
		defer stream.Close()
		err = eachLine(stream, func(when time.Time, text string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			if when.After(after) {
				run.last = when
				pass(Line{Time: when, Pod: run.pod, Container: run.container, Text: text})
			}
		})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	run.drained = exited || apierrors.IsNotFound(err) || apierrors.IsForbidden(err)
	// A pod that has just gone is not an error: every rollout deletes pods.
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("the log of %s/%s: %w", run.pod, run.container, err)
	}
	return nil
}

// eachLine takes lines of any length. A line with no time is the kubelet's explanation of why there is no log.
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
