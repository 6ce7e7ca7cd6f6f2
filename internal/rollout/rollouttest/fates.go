package rollouttest

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Fate gives a pod the status that a kubelet would.
type Fate func(*corev1.Pod)

// Ago is a moment in the past.
func Ago(d time.Duration) metav1.Time { return metav1.NewTime(time.Now().Add(-d)) }

// Container is the fate of a pod whose containers all have that status, and have since that long.
func Container(phase corev1.PodPhase, since time.Duration, status corev1.ContainerStatus) Fate {
	return func(pod *corev1.Pod) {
		ready := corev1.ConditionFalse
		if status.Ready {
			ready = corev1.ConditionTrue
		}
		pod.Status.Phase, pod.Status.ContainerStatuses = phase, nil
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: Ago(since)}}
		for _, container := range pod.Spec.Containers {
			own := status
			own.Name, own.Image = container.Name, container.Image
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, own)
		}
	}
}

// Running is the state of a container that started that long ago.
func Running(since time.Duration) corev1.ContainerState {
	return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: Ago(since)}}
}

// Ended is the state of a container that has just exited.
func Ended(code int32) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, StartedAt: Ago(time.Second), FinishedAt: Ago(0)}}
}

// Healthy pods have been ready for a minute.
func Healthy(pod *corev1.Pod) {
	Container(corev1.PodRunning, time.Minute, corev1.ContainerStatus{Ready: true, Started: new(true), State: Running(time.Minute)})(pod)
}

// Waiting pods have not started, for a reason such as ImagePullBackOff.
func Waiting(reason, message string) Fate {
	waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	return Container(corev1.PodPending, 0, corev1.ContainerStatus{State: waiting})
}

// Crashing pods exit with that code again and again.
func Crashing(code int32) Fate {
	waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	return Container(corev1.PodRunning, 0, corev1.ContainerStatus{State: waiting, LastTerminationState: Ended(code), RestartCount: 2})
}

// Exited pods have ended for good.
func Exited(code int32) Fate {
	phase := corev1.PodSucceeded
	if code != 0 {
		phase = corev1.PodFailed
	}
	return Container(phase, 0, corev1.ContainerStatus{State: Ended(code)})
}
