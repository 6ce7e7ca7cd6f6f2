package logs

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/rollout"
)

// workload is a target, and what was last seen of it.
type workload struct {
	*rollout.Tracker
	pods []*corev1.Pod
	// ended is set once it can start no more pods.
	ended bool
}

func (w *workload) refresh(ctx context.Context, cache *rollout.Cache) error {
	found, known, err := w.Fetch(ctx)
	if err != nil {
		return fmt.Errorf("reading %s: %w", w.Target, err)
	}
	if !known {
		return nil
	}
	pods, err := podsOf(ctx, cache, found)
	if err == nil {
		w.pods, w.ended = pods, hasEnded(found)
	}
	return err
}

func hasEnded(item metav1.Object) bool {
	switch item := item.(type) {
	case *batchv1.Job:
		return rollout.JobCondition(item, batchv1.JobComplete) != nil || rollout.JobCondition(item, batchv1.JobFailed) != nil
	case *corev1.Pod:
		return item.Status.Phase == corev1.PodSucceeded || item.Status.Phase == corev1.PodFailed
	}
	return item == nil
}

// podsOf follows owner references, since another workload's pods may match the selector too.
func podsOf(ctx context.Context, cache *rollout.Cache, owner metav1.Object) (pods []*corev1.Pod, err error) {
	resource := kube.Pods
	switch owner := owner.(type) {
	case nil:
		return nil, nil
	case *corev1.Pod:
		return []*corev1.Pod{owner}, nil
	case *appsv1.Deployment:
		resource = kube.ReplicaSets
	case *batchv1.CronJob:
		resource = rollout.Jobs
	}
	children, err := rollout.Children[metav1.Object](ctx, cache, resource, owner)
	if apierrors.IsForbidden(err) {
		err = rollout.ErrForbidden
	}
	if err != nil {
		return nil, fmt.Errorf("the list of %s in namespace %s: %w", resource.Plural, owner.GetNamespace(), err)
	}
	for _, child := range children {
		owned, err := podsOf(ctx, cache, child)
		if err != nil {
			return nil, err
		}
		pods = append(pods, owned...)
	}
	return pods, nil
}
