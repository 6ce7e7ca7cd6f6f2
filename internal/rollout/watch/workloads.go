package watch

import (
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

	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/health"
)

// daemonGeneration labels a DaemonSet's pods with the template that they came from.
const daemonGeneration = "pod-template-generation"

func (sc *statusCheck) statefulSet(ctx context.Context, set *appsv1.StatefulSet) {
	status := set.Status
	sc.setCounts(ptr.Deref(set.Spec.Replicas, 1), status.Replicas, status.ReadyReplicas, status.UpdatedReplicas, status.AvailableReplicas)
	sc.explainMinReady(set.Spec.MinReadySeconds)
	// kubectl's check knows neither OnDelete nor minReadySeconds.
	done := status.AvailableReplicas >= sc.status.Desired && (rollout.IsOnDelete(set) || rolledOut(&polymorphichelpers.StatefulSetStatusViewer{}, set))
	pods := sc.checkPodOwner(ctx, set, set.Spec.Template, status.ObservedGeneration, done, func(pod *corev1.Pod) bool {
		// With OrderedReady, a broken pod of an old revision is not replaced, and blocks the rest.
		blocks := set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement && !podutils.IsPodReady(pod)
		return blocks || pod.Labels[appsv1.StatefulSetRevisionLabel] == status.UpdateRevision
	})
	if rollout.IsOnDelete(set) {
		sc.markOutdated(rollout.OnDeleteReason)
	} else {
		sc.markOutdated("the partition keeps the others on their old template")
	}
	if sc.status.State != Stuck {
		return
	}
	for _, pod := range pods.current {
		if strings.HasPrefix(sc.status.Cause, pod.Name+" ") && pod.Labels[appsv1.StatefulSetRevisionLabel] != status.UpdateRevision {
			sc.status.Cause = lines(sc.status.Cause, "it is of an earlier revision, and a StatefulSet waits for it: delete the pod to go on")
			return
		}
	}
	sc.adviseControllerUndo(ctx, set, pods)
}

func (sc *statusCheck) daemonSet(ctx context.Context, set *appsv1.DaemonSet) {
	status := set.Status
	sc.setCounts(status.DesiredNumberScheduled, status.CurrentNumberScheduled, status.NumberReady, status.UpdatedNumberScheduled, status.NumberAvailable)
	sc.explainMinReady(set.Spec.MinReadySeconds)
	done := status.NumberAvailable >= sc.status.Desired
	if set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		done = rolledOut(&polymorphichelpers.DaemonSetStatusViewer{}, set)
	}
	generation := set.Annotations[appsv1.DeprecatedTemplateGeneration]
	pods := sc.checkPodOwner(ctx, set, set.Spec.Template, status.ObservedGeneration, done, func(pod *corev1.Pod) bool {
		return pod.Labels[daemonGeneration] == generation
	})
	sc.markOutdated(rollout.OnDeleteReason)
	if sc.status.State == Stuck {
		sc.adviseControllerUndo(ctx, set, pods)
	}
}

func (sc *statusCheck) replicaSet(ctx context.Context, set *appsv1.ReplicaSet) {
	status := set.Status
	sc.setCounts(ptr.Deref(set.Spec.Replicas, 1), status.Replicas, status.ReadyReplicas, status.Replicas, status.AvailableReplicas)
	sc.explainMinReady(set.Spec.MinReadySeconds)
	sc.checkPodOwner(ctx, set, set.Spec.Template, status.ObservedGeneration, status.AvailableReplicas >= sc.status.Desired, func(*corev1.Pod) bool { return true })
}

// checkPodOwner checks a workload that creates its pods itself. It returns them if it had to read them.
func (sc *statusCheck) checkPodOwner(ctx context.Context, owner metav1.Object, template corev1.PodTemplateSpec, observed int64, done bool, isCurrent func(*corev1.Pod) bool) (pods podGroup) {
	if !sc.observed(owner, observed) {
		return pods
	}
	readPods := func() []*corev1.Pod {
		for _, pod := range sc.pods(ctx, owner) {
			pods.add(pod, isCurrent(pod))
		}
		return pods.current
	}
	if done {
		sc.confirmReady(ctx, template, readPods)
		return pods
	}
	readPods()
	cause := sc.stall(ctx, pods)
	if cause == "" && len(pods.current)+len(pods.old) < int(sc.status.Desired) {
		cause = sc.failedCreate(ctx, owner, pods)
	}
	sc.markStuck(cause)
	return pods
}

func (sc *statusCheck) setCounts(desired, total, ready, upToDate, available int32) {
	sc.status.Desired, sc.status.Ready, sc.status.UpToDate, sc.status.Available = desired, ready, upToDate, available
	sc.status.Detail = fmt.Sprintf("%d of %d available", available, desired)
	if total > upToDate {
		sc.status.Detail = fmt.Sprintf("%d new, %d old", upToDate, total-upToDate)
	}
}

// explainMinReady explains pods that are ready and not yet available.
func (sc *statusCheck) explainMinReady(seconds int32) {
	if seconds > 0 && sc.status.Ready > sc.status.Available {
		sc.status.Detail += fmt.Sprintf("; a pod counts once it has been ready for %ds (minReadySeconds)", seconds)
	}
}

// markOutdated marks a ready workload whose strategy leaves some pods on an old template.
func (sc *statusCheck) markOutdated(reason string) {
	if status := &sc.status; status.State == Ready && status.UpToDate < status.Desired {
		status.State, status.Detail = Outdated, fmt.Sprintf("%d of %s up to date: %s", status.UpToDate, rollout.Count(int(status.Desired), "pod"), reason)
		status.passNote = status.Detail
	}
}

// observed is false of a status older than the spec, which says nothing about that spec.
func (sc *statusCheck) observed(item metav1.Object, generation int64) bool {
	if generation < item.GetGeneration() {
		sc.status.Detail = health.NotObserved
		return false
	}
	return true
}

func (sc *statusCheck) markStuck(cause string) {
	if cause != "" {
		sc.status.State, sc.status.Cause = Stuck, cause
	}
}

// rolledOut is kubectl's check. A passed deadline, which it gives as an error, is read from the conditions.
func rolledOut(viewer polymorphichelpers.StatusViewer, workload runtime.Object) bool {
	body, err := runtime.DefaultUnstructuredConverter.ToUnstructured(workload)
	if err != nil {
		return false
	}
	_, done, err := viewer.Status(&unstructured.Unstructured{Object: body}, 0)
	return done && err == nil
}
