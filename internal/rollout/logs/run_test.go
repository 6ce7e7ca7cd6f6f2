package logs

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestRunsThatAreOverAreForgotten(t *testing.T) {
	pod := func(uid types.UID, restarts int32) *corev1.Pod {
		running := corev1.ContainerStatus{Name: "web", RestartCount: restarts, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid}, Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{running}}}
	}
	all := runs{}
	all.update([]*corev1.Pod{pod("deleted", 0), pod("restarted", 0)}, false)
	all.update([]*corev1.Pod{pod("restarted", 1)}, false)
	first := all[runKey{"restarted", "web", 0}]
	if len(all) != 2 || first == nil {
		t.Fatalf("want both runs of the restarted pod, got %v", all)
	}
	first.drained = true
	all.update([]*corev1.Pod{pod("restarted", 1)}, false)
	if len(all) != 1 || all[runKey{"restarted", "web", 1}] == nil {
		t.Errorf("want only the latest run, got %v", all)
	}
}
