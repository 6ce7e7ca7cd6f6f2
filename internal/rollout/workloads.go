package rollout

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubectl/pkg/polymorphichelpers"
	"k8s.io/kubectl/pkg/util/podutils"
	"k8s.io/utils/ptr"
)

// daemonGeneration labels a DaemonSet's pods with the template that they came from.
const daemonGeneration = "pod-template-generation"

func (h *hearing) statefulSet(ctx context.Context, set *appsv1.StatefulSet) {
	status := set.Status
	h.counts(ptr.Deref(set.Spec.Replicas, 1), status.Replicas, status.ReadyReplicas, status.UpdatedReplicas, status.AvailableReplicas)
	done := status.ReadyReplicas >= h.row.Desired
	if set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType {
		done = rolledOut(&polymorphichelpers.StatefulSetStatusViewer{}, set)
	}
	pods := h.podOwner(ctx, set, set.Spec.Template, status.ObservedGeneration, done, func(pod *corev1.Pod) bool {
		// In order, a broken pod of an old revision is not replaced, and holds up the rest.
		blocks := set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement && !podutils.IsPodReady(pod)
		return blocks || pod.Labels[appsv1.StatefulSetRevisionLabel] == status.UpdateRevision
	})
	if h.row.State != Stuck {
		return
	}
	for _, pod := range pods.current {
		if strings.HasPrefix(h.row.Cause, pod.Name+" ") && pod.Labels[appsv1.StatefulSetRevisionLabel] != status.UpdateRevision {
			h.row.Cause = lines(h.row.Cause, "it is of an earlier revision, and a StatefulSet waits for it: delete the pod to go on")
			return
		}
	}
	if status.CurrentRevision != status.UpdateRevision {
		h.row.OldServing, h.row.Undo = new(pods.oldServing()), h.undoCommand()
	}
}

func (h *hearing) daemonSet(ctx context.Context, set *appsv1.DaemonSet) {
	status := set.Status
	h.counts(status.DesiredNumberScheduled, status.CurrentNumberScheduled, status.NumberReady, status.UpdatedNumberScheduled, status.NumberAvailable)
	done := status.NumberAvailable >= h.row.Desired
	if set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		done = rolledOut(&polymorphichelpers.DaemonSetStatusViewer{}, set)
	}
	generation := set.Annotations[appsv1.DeprecatedTemplateGeneration]
	pods := h.podOwner(ctx, set, set.Spec.Template, status.ObservedGeneration, done, func(pod *corev1.Pod) bool {
		return pod.Labels[daemonGeneration] == generation
	})
	if h.row.State == Stuck && generation != "1" {
		h.row.OldServing, h.row.Undo = new(pods.oldServing()), h.undoCommand()
	}
}

func (h *hearing) replicaSet(ctx context.Context, set *appsv1.ReplicaSet) {
	status := set.Status
	h.counts(ptr.Deref(set.Spec.Replicas, 1), status.Replicas, status.ReadyReplicas, status.Replicas, status.AvailableReplicas)
	h.podOwner(ctx, set, set.Spec.Template, status.ObservedGeneration, status.AvailableReplicas >= h.row.Desired, func(*corev1.Pod) bool { return true })
}

// podOwner judges a workload that makes its pods itself. It returns them if it had to read them.
func (h *hearing) podOwner(ctx context.Context, owner metav1.Object, template corev1.PodTemplateSpec, observed int64, done bool, isCurrent func(*corev1.Pod) bool) (pods podGroup) {
	if !h.observed(owner, observed) {
		return pods
	}
	readPods := func() []*corev1.Pod {
		for _, pod := range h.pods(ctx, owner) {
			pods.add(pod, isCurrent(pod))
		}
		return pods.current
	}
	if done {
		h.confirm(ctx, template, readPods)
		return pods
	}
	readPods()
	cause := h.stall(ctx, pods)
	if cause == "" && len(pods.current)+len(pods.old) < int(h.row.Desired) {
		cause = h.failedCreate(ctx, owner, pods)
	}
	h.stuck(cause)
	return pods
}

func (h *hearing) counts(desired, total, ready, upToDate, available int32) {
	h.row.Desired, h.row.Ready, h.row.UpToDate, h.row.Available = desired, ready, upToDate, available
	h.row.Detail = fmt.Sprintf("%d of %d available", available, desired)
	if total > upToDate {
		h.row.Detail = fmt.Sprintf("%d new, %d old", upToDate, total-upToDate)
	}
}

// observed is false of a status older than the spec, which says nothing about that spec.
func (h *hearing) observed(item metav1.Object, generation int64) bool {
	if generation < item.GetGeneration() {
		h.row.Detail = "its controller has not seen the change yet"
		return false
	}
	return true
}

func (h *hearing) stuck(cause string) bool {
	if cause != "" {
		h.row.State, h.row.Cause = Stuck, cause
	}
	return cause != ""
}

func (h *hearing) undoCommand() string {
	return cmp.Or(h.subject.Undo, "alchemy rollout undo "+h.subject.Address(h.subject.among))
}

// rolledOut is kubectl's verdict. A passed deadline, which it gives as an error, is read from the conditions.
func rolledOut(viewer polymorphichelpers.StatusViewer, workload runtime.Object) bool {
	body, err := runtime.DefaultUnstructuredConverter.ToUnstructured(workload)
	if err != nil {
		return false
	}
	_, done, err := viewer.Status(&unstructured.Unstructured{Object: body}, 0)
	return done && err == nil
}
