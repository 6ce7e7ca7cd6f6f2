package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A hearing reaches one verdict on one object. It reads pods, ReplicaSets and
// events only if the object is not ready, and goes on without those it may not read.
type hearing struct {
	judge   *Judge
	subject *subject
	options AwaitOptions
	now     time.Time

	row Row
	// refused names the resources that the user may not list.
	refused []string
	// passing is a failure to read evidence that a later hearing may not meet.
	passing error
}

func (h *hearing) verdict(ctx context.Context, found metav1.Object) Row {
	t := h.subject.Target
	h.row = Row{Resource: t.Resource, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name, State: Rolling}
	switch item := found.(type) {
	case nil:
		h.row.fail(Missing, "it is not in the cluster")
		return h.row
	case *appsv1.Deployment:
		h.deployment(ctx, item)
	case *appsv1.StatefulSet:
		h.statefulSet(ctx, item)
	case *appsv1.DaemonSet:
		h.daemonSet(ctx, item)
	case *appsv1.ReplicaSet:
		h.replicaSet(ctx, item)
	case *batchv1.Job:
		h.job(ctx, item)
	case *batchv1.CronJob:
		h.cronJob(item)
	case *corev1.Pod:
		h.pod(ctx, item)
	case *unstructured.Unstructured:
		h.custom(item)
	}
	h.row.Created = found.GetCreationTimestamp().Time
	if ended := h.row.State == Complete || h.row.State == Failed; !ended && h.leaving(ctx, found) {
		h.row.done = false
		h.row.fail(Missing, "it was deleted")
	}
	if len(h.refused) > 0 {
		h.row.Note = fmt.Sprintf("this user may not list %s in namespace %s, so a cause may go unseen",
			strings.Join(h.refused, " or "), t.Namespace)
	}
	return h.row
}

// leaving reports whether the object is being deleted, or is the last state of one that was.
func (h *hearing) leaving(ctx context.Context, item metav1.Object) bool {
	gone := item.GetDeletionTimestamp() != nil
	if f, err := h.judge.feedOf(ctx, h.subject.Target); err == nil {
		_ = f.read(ctx, func() { gone = gone || f.deleted[item.GetUID()] != nil })
	}
	return gone
}

func (h *hearing) pods(ctx context.Context, owner metav1.Object) []*corev1.Pod {
	return childrenOf[*corev1.Pod](ctx, h, corev1.SchemeGroupVersion.WithResource("pods"), owner)
}

func (h *hearing) replicaSets(ctx context.Context, owner metav1.Object) replicaSets {
	return byRevision(childrenOf[*appsv1.ReplicaSet](ctx, h, appsv1.SchemeGroupVersion.WithResource("replicasets"), owner))
}

// lastEvent is the latest event about the object that matches, or nil.
func (h *hearing) lastEvent(ctx context.Context, about metav1.Object, matches func(*corev1.Event) bool) *corev1.Event {
	var last *corev1.Event
	for _, event := range h.events(ctx, about) {
		if matches(event) && (last == nil || !lastSeen(event).Before(lastSeen(last))) {
			last = event
		}
	}
	return last
}

func (h *hearing) events(ctx context.Context, about metav1.Object) []*corev1.Event {
	return childrenOf[*corev1.Event](ctx, h, corev1.SchemeGroupVersion.WithResource("events"), about)
}

func withReason(reasons ...string) func(*corev1.Event) bool {
	return func(event *corev1.Event) bool { return slices.Contains(reasons, event.Reason) }
}

func firstSeen(event *corev1.Event) time.Time {
	return cmp.Or(event.FirstTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
}

func lastSeen(event *corev1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	return cmp.Or(event.LastTimestamp.Time, firstSeen(event))
}

// childrenOf lists by name, so that the same pod is blamed each time.
func childrenOf[T metav1.Object](ctx context.Context, h *hearing, resource schema.GroupVersionResource, parent metav1.Object) []T {
	var children []T
	f := h.judge.feed(resource, parent.GetNamespace())
	err := f.read(ctx, func() {
		for _, item := range f.children[parent.GetUID()] {
			if child, ok := item.(T); ok {
				children = append(children, child)
			}
		}
	})
	switch {
	case !apierrors.IsForbidden(err):
		h.passing = cmp.Or(h.passing, err)
	case !slices.Contains(h.refused, resource.Resource):
		h.refused = append(h.refused, resource.Resource)
	}
	slices.SortFunc(children, func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return children
}
