package watch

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

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/health"
)

// A statusCheck computes the status of one object, once. It reads pods, ReplicaSets and
// events only if the object is not ready, and goes on without those it may not read.
type statusCheck struct {
	watcher *Watcher
	object  *watched
	options Options
	now     time.Time

	status Status
	// forbidden names the resources that the user may not list.
	forbidden []string
	// readErr is a failed read of something other than the object. The next check tries again.
	readErr error
}

func (sc *statusCheck) run(ctx context.Context, found metav1.Object) Status {
	t := sc.object.Target
	sc.status = newStatus(t)
	if found == nil {
		sc.status.markMissing(notInCluster)
		return sc.status
	}
	if t.HasPods() {
		sc.workload(ctx, found)
	}
	if hasRule := len(t.Health) > 0 && sc.applyRules(bodyOf(found)); !hasRule && !t.HasPods() {
		sc.other(ctx, found)
	}
	if name := sc.options.Condition; name != "" && t.IsCustom() && sc.status.done {
		sc.status.set(health.ByCondition(bodyOf(found), name))
	}
	sc.checkSent(ctx, found)
	sc.status.Created = found.GetCreationTimestamp().Time
	if ended := sc.status.State == Complete || sc.status.State == Failed; !ended && sc.object.IsDeleted(found) {
		sc.status.markMissing("it was deleted")
	}
	if len(sc.forbidden) > 0 {
		sc.status.Note = fmt.Sprintf("this user may not list %s in namespace %s, so a cause may go unseen",
			strings.Join(sc.forbidden, " or "), t.Namespace)
	}
	return sc.status
}

func (sc *statusCheck) workload(ctx context.Context, found metav1.Object) {
	switch item := found.(type) {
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
	}
}

// other checks an object that has no pods.
func (sc *statusCheck) other(ctx context.Context, found metav1.Object) {
	switch item := found.(type) {
	case *corev1.PersistentVolumeClaim:
		sc.pvc(ctx, item)
	case *corev1.Service:
		sc.service(item)
	default:
		if sc.object.IsCustom() {
			sc.custom(ctx, bodyOf(item))
		} else if sc.object.Key().Is(object.APIService) {
			sc.apiService(ctx, bodyOf(item))
		} else {
			sc.status.pass(Ready)
			sc.status.trivial = true
		}
	}
}

func (sc *statusCheck) pods(ctx context.Context, owner metav1.Object) []*corev1.Pod {
	return childrenOf[*corev1.Pod](ctx, sc, kube.Pods, owner)
}

func (sc *statusCheck) replicaSets(ctx context.Context, owner metav1.Object) rollout.ReplicaSets {
	return rollout.ByRevision(childrenOf[*appsv1.ReplicaSet](ctx, sc, kube.ReplicaSets, owner))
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
	return childrenOf[*corev1.Event](ctx, sc, rollout.Events, about)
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

// childrenOf records a failed read in the check, and then returns nothing.
func childrenOf[T metav1.Object](ctx context.Context, sc *statusCheck, resource kube.Resource, parent metav1.Object) []T {
	children, err := rollout.Children[T](ctx, sc.watcher.cache, resource, parent)
	switch {
	case !apierrors.IsForbidden(err):
		sc.readErr = cmp.Or(sc.readErr, err)
	case !slices.Contains(sc.forbidden, resource.Plural):
		sc.forbidden = append(sc.forbidden, resource.Plural)
	}
	return children
}
