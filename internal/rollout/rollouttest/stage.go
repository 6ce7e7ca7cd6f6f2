// Package rollouttest plays the kubelet in a test cluster, which has no node.
// Where the cluster has no controller manager either, it plays that too.
package rollouttest

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// Stage is one namespace of a test cluster.
type Stage struct {
	Client    kubernetes.Interface
	Namespace string
	// Controllers says whether kube-controller-manager runs.
	Controllers bool
}

// until repeats step, through conflicts with the controllers, until it is done.
func until(what string, step func(context.Context) (bool, error)) error {
	var last error
	err := wait.PollUntilContextTimeout(context.Background(), 50*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		var done bool
		done, last = step(ctx)
		return done && last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w; the last error: %w", what, err, last)
	}
	return nil
}

// Pods lists the pods that owner controls.
func (s Stage) Pods(ctx context.Context, owner metav1.Object) ([]*corev1.Pod, error) {
	list, err := s.Client.CoreV1().Pods(s.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var pods []*corev1.Pod
	for i := range list.Items {
		if metav1.IsControlledBy(&list.Items[i], owner) {
			pods = append(pods, &list.Items[i])
		}
	}
	return pods, nil
}

// Set writes a pod's status.
func (s Stage) Set(ctx context.Context, pod *corev1.Pod, fate Fate) error {
	fate(pod)
	pod.ResourceVersion = ""
	_, err := s.Client.CoreV1().Pods(s.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// start gives the fate to each of the owner's pods that has had none, and returns them all.
func (s Stage) start(ctx context.Context, owner metav1.Object, fate Fate) ([]*corev1.Pod, error) {
	pods, err := s.Pods(ctx, owner)
	for _, pod := range pods {
		if len(pod.Status.Conditions) == 0 && err == nil {
			err = s.Set(ctx, pod, fate)
		}
	}
	return pods, err
}

// makePods stands in for a controller: it gives owner exactly that many pods.
func (s Stage) makePods(ctx context.Context, owner metav1.Object, kind schema.GroupVersionKind, template corev1.PodTemplateSpec, wanted int) error {
	client := s.Client.CoreV1().Pods(s.Namespace)
	pods, err := s.Pods(ctx, owner)
	for i := len(pods); i < wanted && err == nil; i++ {
		_, err = client.Create(ctx, &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			GenerateName: owner.GetName() + "-", Labels: template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)},
		}}, metav1.CreateOptions{})
	}
	for i := wanted; i < len(pods) && err == nil; i++ {
		err = client.Delete(ctx, pods[i].Name, metav1.DeleteOptions{})
	}
	return err
}

// Event records a warning about a pod that was first seen that long ago.
func (s Stage) Event(ctx context.Context, pod *corev1.Pod, reason, message string, age time.Duration) error {
	_, err := s.Client.CoreV1().Events(s.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: pod.Name + "."},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: s.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message,
		FirstTimestamp: Ago(age), LastTimestamp: Ago(age),
	}, metav1.CreateOptions{})
	return err
}
