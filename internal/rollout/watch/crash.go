package watch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/alchemy/alchemy/internal/rollout"
)

const (
	// shortRun is long enough for a liveness probe to give up on a container.
	shortRun = 2 * time.Minute

	tailLines   = 5
	tailBytes   = 16 << 10
	tailTimeout = 3 * time.Second
)

func (sc *statusCheck) crashLoop(ctx context.Context, pod *corev1.Pod, _ podGroup) string {
	for _, container := range rollout.ContainerStatuses(pod) {
		if !sc.isCrashLooping(pod, container) {
			continue
		}
		end := container.State.Terminated
		if end == nil {
			end = container.LastTerminationState.Terminated
		}
		if end == nil {
			return "is in a crash loop: container " + container.Name + " keeps exiting"
		}
		return lines("is in a crash loop: "+exitOf(container.Name, end), sc.killedBy(ctx, pod), sc.exitOutput(ctx, pod, container, end))
	}
	return ""
}

// isCrashLooping needs two exits, since a program that starts before its database often exits once.
func (sc *statusCheck) isCrashLooping(pod *corev1.Pod, container corev1.ContainerStatus) bool {
	state := container.State
	switch {
	case state.Waiting != nil:
		return state.Waiting.Reason == "CrashLoopBackOff" || state.Waiting.Reason == "RunContainerError"
	case state.Terminated != nil:
		isInit := slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == container.Name })
		mayEnd := isInit || pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
		return container.RestartCount >= 1 && (state.Terminated.ExitCode != 0 || !mayEnd)
	case state.Running != nil:
		// It has recovered once it passes its probe, or outlives its last run.
		passesProbe := container.Ready && containerNamed(pod, container.Name).ReadinessProbe != nil
		lastRun := shortLastRun(container)
		return container.RestartCount >= 2 && !passesProbe && lastRun > 0 && !sc.lasted(state.Running.StartedAt.Time, lastRun+minUptime)
	}
	return false
}

// shortLastRun is how long the container lived before its last restart. It is 0 if it lived too long for that to be a failed start.
func shortLastRun(container corev1.ContainerStatus) time.Duration {
	last := container.LastTerminationState.Terminated
	if last == nil || last.FinishedAt.Sub(last.StartedAt.Time) > shortRun {
		return 0
	}
	return max(time.Second, last.FinishedAt.Sub(last.StartedAt.Time))
}

func exitOf(container string, end *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("container %s exited with code %d", container, end.ExitCode)
	if end.Reason != "" && end.Reason != "Error" && end.Reason != "Completed" {
		text += " (" + end.Reason + ")"
	}
	return text
}

// killedBy is the failure of a probe that makes the kubelet restart a container.
func (sc *statusCheck) killedBy(ctx context.Context, pod *corev1.Pod) string {
	event := sc.lastEvent(ctx, pod, func(event *corev1.Event) bool {
		return isProbeFailure(event, "Liveness") || isProbeFailure(event, "Startup")
	})
	if event == nil {
		return ""
	}
	return event.Message
}

// exitOutput is the end of the log of the run that ended. Each run's log is fetched once.
func (sc *statusCheck) exitOutput(ctx context.Context, pod *corev1.Pod, container corev1.ContainerStatus, end *corev1.ContainerStateTerminated) string {
	w, run := sc.watcher, fmt.Sprint(pod.UID, container.Name, end.ContainerID, end.FinishedAt)
	w.mu.Lock()
	tail, fetched := w.tails[run]
	w.mu.Unlock()
	if !fetched {
		tail = w.tail(ctx, pod, container)
		w.mu.Lock()
		w.tails[run] = tail
		w.mu.Unlock()
	}
	return lines(end.Message, strings.Join(tail, "\n"))
}

func (w *Watcher) tail(ctx context.Context, pod *corev1.Pod, container corev1.ContainerStatus) []string {
	ctx, cancel := context.WithTimeout(ctx, tailTimeout)
	defer cancel()
	result := w.cache.Core.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{
		Container: container.Name, Previous: container.State.Terminated == nil,
		TailLines: new(int64(tailLines)), LimitBytes: new(int64(tailBytes)),
	}).Do(ctx)
	if err := result.Error(); err != nil {
		return []string{"its log cannot be read: " + err.Error()}
	}
	log, _ := result.Raw()
	var tail []string
	for line := range strings.Lines(string(log)) {
		// A truncated line might end in half a secret, which the masker would not recognise.
		if strings.HasSuffix(line, "\n") || len(log) < tailBytes {
			tail = append(tail, "| "+strings.TrimRight(line, "\r\n"))
		}
	}
	return tail
}
