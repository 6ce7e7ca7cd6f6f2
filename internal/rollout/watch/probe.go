package watch

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubectl/pkg/util/podutils"
	"k8s.io/utils/ptr"

	"github.com/alchemy/alchemy/internal/rollout"
)

const (
	// probeGracePeriod is the least time for which a readiness probe may fail in a healthy start.
	probeGracePeriod = 25 * time.Second
	// longestStart limits the start time taken from other pods. One that became ready later than this was recovering, not starting.
	longestStart = 10 * time.Minute
)

// failingProbe reports a readiness probe that keeps failing. A slow start looks the same, so it first
// allows for the delays that the probes declare, and for the time that the workload's other pods took.
func (sc *statusCheck) failingProbe(ctx context.Context, pod *corev1.Pod, pods podGroup) string {
	for _, status := range rollout.ContainerStatuses(pod) {
		container := containerNamed(pod, status.Name)
		probe, running := container.ReadinessProbe, status.State.Running
		starting := container.StartupProbe != nil && !ptr.Deref(status.Started, false)
		if probe == nil || running == nil || status.Ready || starting {
			continue
		}
		if !sc.lasted(running.StartedAt.Time, max(declaredStart(container), usualStart(pods, status.Name)*3/2)) {
			continue
		}
		isFailure := func(event *corev1.Event) bool {
			field := event.InvolvedObject.FieldPath
			return isProbeFailure(event, "Readiness") && (field == "" || strings.HasSuffix(field, "{"+status.Name+"}"))
		}
		// With no event to date the first failure, take the latest moment at which it can have come.
		since := running.StartedAt.Add(allowance(container.StartupProbe) + seconds(probe.InitialDelaySeconds+probe.PeriodSeconds))
		// Each wording of the failure is an event of its own.
		for _, event := range sc.events(ctx, pod) {
			if isFailure(event) {
				since = earliest(since, latest(firstSeen(event), running.StartedAt.Time))
			}
		}
		evidence := ""
		if failure := sc.lastEvent(ctx, pod, isFailure); failure != nil {
			evidence = failure.Message
		}
		since = latest(since, podCondition(pod, corev1.PodReady).LastTransitionTime.Time)
		if sc.lasted(since, max(probeGracePeriod, seconds(probe.FailureThreshold-1)*time.Duration(probe.PeriodSeconds))) {
			return lines("keeps failing the readiness probe of container "+status.Name, evidence)
		}
	}
	return ""
}

// declaredStart is how long the container's author expects it to take before it answers.
func declaredStart(container corev1.Container) time.Duration {
	delay := container.ReadinessProbe.InitialDelaySeconds
	if container.LivenessProbe != nil {
		delay = max(delay, container.LivenessProbe.InitialDelaySeconds)
	}
	return seconds(delay)
}

// usualStart is the longest that the container took to become ready in the workload's other pods.
func usualStart(pods podGroup, container string) time.Duration {
	var longest time.Duration
	for _, group := range [][]*corev1.Pod{pods.old, pods.current} {
		for _, pod := range group {
			for _, status := range rollout.ContainerStatuses(pod) {
				if status.Name != container || status.State.Running == nil || !podutils.IsPodReady(pod) {
					continue
				}
				took := podCondition(pod, corev1.PodReady).LastTransitionTime.Sub(status.State.Running.StartedAt.Time)
				if took < longestStart {
					longest = max(longest, took)
				}
			}
		}
	}
	return longest
}

// allowance is the longest that a probe may take to pass for the first time.
func allowance(probe *corev1.Probe) time.Duration {
	if probe == nil {
		return 0
	}
	return seconds(probe.InitialDelaySeconds) + seconds(probe.PeriodSeconds)*time.Duration(probe.FailureThreshold)
}

func isProbeFailure(event *corev1.Event, probe string) bool {
	return event.Reason == "Unhealthy" && strings.HasPrefix(event.Message, probe+" probe")
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
