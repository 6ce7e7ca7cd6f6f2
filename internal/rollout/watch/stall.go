package watch

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/alchemy/alchemy/internal/rollout"
)

const (
	// settleTime is how long a symptom must last to be reported. Healthy rollouts show some
	// briefly, such as a missing Secret that an operator is about to create.
	settleTime = 10 * time.Second
	// provisionTime is the same for disks and networks, which are slower.
	provisionTime = 2 * time.Minute
)

// A podGroup is the pods of one workload. Only the current ones are blamed for a stall.
type podGroup struct {
	current, old, failed, terminating []*corev1.Pod
}

func (g *podGroup) add(pod *corev1.Pod, isCurrent bool) {
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
	case pod.Status.Phase == corev1.PodFailed:
		g.failed = append(g.failed, pod)
	case pod.DeletionTimestamp != nil:
		g.terminating = append(g.terminating, pod)
	case isCurrent:
		g.current = append(g.current, pod)
	default:
		g.old = append(g.old, pod)
	}
}

func (g podGroup) oldServing() (pods int) {
	for _, pod := range g.old {
		if podutils.IsPodReady(pod) {
			pods++
		}
	}
	return pods
}

// freeingRoom reports whether a pod is terminating, and not overdue: its place and its quota will soon be free.
func (g podGroup) freeingRoom(now time.Time) bool {
	return slices.ContainsFunc(g.terminating, func(pod *corev1.Pod) bool { return now.Before(pod.DeletionTimestamp.Add(settleTime)) })
}

// stall is the cause that holds up one of the current pods. It is empty for pods that are only slow.
func (sc *statusCheck) stall(ctx context.Context, pods podGroup) string {
	causes := []func(context.Context, *corev1.Pod, podGroup) string{
		sc.cannotStart, sc.crashLoop, sc.unschedulable, sc.cannotSetUp, sc.failingProbe,
	}
	for _, causeIn := range causes {
		for _, pod := range pods.current {
			if cause := causeIn(ctx, pod, pods); cause != "" {
				return pod.Name + " " + cause
			}
		}
	}
	return ""
}

func (sc *statusCheck) cannotStart(_ context.Context, pod *corev1.Pod, _ podGroup) string {
	for _, container := range rollout.ContainerStatuses(pod) {
		waiting := container.State.Waiting
		// A node that pulls many images at once rejects some pulls, and retries them.
		if waiting == nil || strings.Contains(waiting.Message, "pull QPS exceeded") {
			continue
		}
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError", "RegistryUnavailable":
			return lines("cannot pull "+cmp.Or(containerNamed(pod, container.Name).Image, container.Image), waiting.Message)
		case "CreateContainerConfigError", "CreateContainerError":
			return "cannot start: " + cmp.Or(waiting.Message, waiting.Reason)
		}
	}
	return ""
}

func (sc *statusCheck) unschedulable(ctx context.Context, pod *corev1.Pod, pods podGroup) string {
	scheduled := podCondition(pod, corev1.PodScheduled)
	if scheduled.Status != corev1.ConditionFalse || scheduled.Reason != corev1.PodReasonUnschedulable {
		return ""
	}
	gracePeriod := settleTime
	if strings.Contains(scheduled.Message, "unbound immediate PersistentVolumeClaims") {
		gracePeriod = provisionTime
	}
	if !sc.lasted(scheduled.LastTransitionTime.Time, gracePeriod) || pods.freeingRoom(sc.now) || pod.Status.NominatedNodeName != "" {
		return ""
	}
	autoscaler := sc.lastEvent(ctx, pod, withReason("TriggeredScaleUp", "Nominated", "NotTriggerScaleUp", "FailedScaleUp"))
	if autoscaler != nil && withReason("TriggeredScaleUp", "Nominated")(autoscaler) {
		return ""
	}
	// What follows the first sentence is about the scheduler's own attempts at preemption.
	reason, _, _ := strings.Cut(scheduled.Message, ". ")
	return "fits on no node: " + reason
}

// cannotSetUp reads events, the only place where a missing volume shows.
func (sc *statusCheck) cannotSetUp(ctx context.Context, pod *corev1.Pod, _ podGroup) string {
	if pod.Status.Phase != corev1.PodPending || podCondition(pod, corev1.PodReadyToStartContainers).Status == corev1.ConditionTrue {
		return ""
	}
	event := sc.lastEvent(ctx, pod, withReason("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "Pulling", "Pulled"))
	if event == nil || withReason("Pulling", "Pulled")(event) {
		return ""
	}
	gracePeriod := provisionTime
	if strings.HasSuffix(event.Message, "not found") || strings.Contains(event.Message, "non-existent") {
		gracePeriod = settleTime
	}
	if !sc.lasted(firstSeen(event), gracePeriod) {
		return ""
	}
	return "cannot start: " + event.Message
}

// failedCreate reads events, for the workloads that have no condition to say that their pods are refused.
func (sc *statusCheck) failedCreate(ctx context.Context, owner metav1.Object, pods podGroup) string {
	failure := sc.lastEvent(ctx, owner, withReason("FailedCreate"))
	success := sc.lastEvent(ctx, owner, withReason("SuccessfulCreate"))
	if failure == nil || success != nil && lastSeen(success).After(lastSeen(failure)) {
		return ""
	}
	since := firstSeen(failure)
	// Each refusal names another pod, and so is an event of its own.
	for _, event := range sc.events(ctx, owner) {
		if event.Reason == failure.Reason && firstSeen(event).Before(since) && (success == nil || !firstSeen(event).Before(lastSeen(success))) {
			since = firstSeen(event)
		}
	}
	return sc.refusedPods(failure.Message, since, pods)
}

// refusedPods describes a refusal by a quota or by admission.
func (sc *statusCheck) refusedPods(message string, since time.Time, pods podGroup) string {
	if !sc.lasted(since, settleTime) || pods.freeingRoom(sc.now) {
		return ""
	}
	if _, reason, ok := strings.Cut(message, " is forbidden: "); ok {
		message = reason
	}
	return "cannot create a pod: " + message
}

func (sc *statusCheck) lasted(since time.Time, d time.Duration) bool { return sc.now.Sub(since) >= d }

// podCondition is zero if the pod lacks it.
func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// containerNamed is zero if the pod lacks it.
func containerNamed(pod *corev1.Pod, name string) corev1.Container {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if container.Name == name {
			return container
		}
	}
	return corev1.Container{}
}
