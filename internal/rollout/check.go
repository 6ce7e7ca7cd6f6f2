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

// A statusCheck reaches one verdict on one object. It reads pods, ReplicaSets and
// events only if the object is not ready, and goes on without those it may not read.
type statusCheck struct {
	judge   *Judge
	subject *subject
	options AwaitOptions
	now     time.Time

	row Row
	// refused names the resources that the user may not list.
	refused []string
	// readErr is a failure to read the evidence, which may be gone by the next check.
	readErr error
}

func (sc *statusCheck) verdict(ctx context.Context, found metav1.Object) Row {
	t := sc.subject.Target
	sc.row = t.newRow()
	switch item := found.(type) {
	case nil:
		sc.row.markMissing(notInCluster)
		return sc.row
	case *appsv1.Deployment:
		sc.deployment(ctx, item)
	case *appsv1.StatefulSet:
		sc.statefulSet(ctx, item)
	case *appsv1.DaemonSet:
		sc.daemonSet(ctx, item)
	case *appsv1.ReplicaSet:
		sc.replicaSet(ctx, item)
	case *batchv1.Job:
		sc.job(ctx, item)
	case *batchv1.CronJob:
		sc.cronJob(item)
	case *corev1.Pod:
		sc.pod(ctx, item)
	case *unstructured.Unstructured:
		sc.custom(item)
	}
	sc.checkSent(ctx, found)
	sc.row.Created = found.GetCreationTimestamp().Time
	if ended := sc.row.State == Complete || sc.row.State == Failed; !ended && sc.leaving(ctx, found) {
		sc.row.markMissing("it was deleted")
	}
	if len(sc.refused) > 0 {
		sc.row.Note = fmt.Sprintf("this user may not list %s in namespace %s, so a cause may go unseen",
			strings.Join(sc.refused, " or "), t.Namespace)
	}
	return sc.row
}

// leaving reports whether the object is being deleted, or is the last state of one that was.
func (sc *statusCheck) leaving(ctx context.Context, item metav1.Object) bool {
	gone := item.GetDeletionTimestamp() != nil
	if f, err := sc.judge.feedOf(ctx, sc.subject.Target); err == nil {
		_ = f.read(ctx, func() { gone = gone || f.deleted[item.GetUID()] != nil })
	}
	return gone
}

func (sc *statusCheck) pods(ctx context.Context, owner metav1.Object) []*corev1.Pod {
	return childrenOf[*corev1.Pod](ctx, sc, corev1.SchemeGroupVersion.WithResource("pods"), owner)
}

func (sc *statusCheck) replicaSets(ctx context.Context, owner metav1.Object) replicaSets {
	return byRevision(childrenOf[*appsv1.ReplicaSet](ctx, sc, appsv1.SchemeGroupVersion.WithResource("replicasets"), owner))
}

// lastEvent is the latest event about the object that matches, or nil.
func (sc *statusCheck) lastEvent(ctx context.Context, about metav1.Object, matches func(*corev1.Event) bool) *corev1.Event {
	var last *corev1.Event
	for _, event := range sc.events(ctx, about) {
		if matches(event) && (last == nil || !lastSeen(event).Before(lastSeen(last))) {
			last = event
		}
	}
	return last
}

func (sc *statusCheck) events(ctx context.Context, about metav1.Object) []*corev1.Event {
	return childrenOf[*corev1.Event](ctx, sc, corev1.SchemeGroupVersion.WithResource("events"), about)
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
func childrenOf[T metav1.Object](ctx context.Context, sc *statusCheck, resource schema.GroupVersionResource, parent metav1.Object) []T {
	var children []T
	f := sc.judge.feed(resource, parent.GetNamespace())
	err := f.read(ctx, func() {
		for _, item := range f.children[parent.GetUID()] {
			if child, ok := item.(T); ok {
				children = append(children, child)
			}
		}
	})
	switch {
	case !apierrors.IsForbidden(err):
		sc.readErr = cmp.Or(sc.readErr, err)
	case !slices.Contains(sc.refused, resource.Resource):
		sc.refused = append(sc.refused, resource.Resource)
	}
	slices.SortFunc(children, func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return children
}
