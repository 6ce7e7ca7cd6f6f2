package sandbox

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// emulateNamespaceController finishes the deletion of Namespaces where no controller manager does:
// now, for those left over, and then after each delete that is sent through config.
func emulateNamespaceController(ctx context.Context, config *rest.Config) error {
	direct := rest.CopyConfig(config)
	direct.WarningHandler = rest.NoWarnings{}
	var r reaper
	var err error
	if r.core, err = corev1.NewForConfig(direct); err != nil {
		return err
	}
	if r.discovery, err = discovery.NewDiscoveryClientForConfig(direct); err != nil {
		return err
	}
	if r.objects, err = metadata.NewForConfig(direct); err != nil {
		return err
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return reapingTransport{next, r} })
	return r.reap(ctx, "")
}

type reapingTransport struct {
	next   http.RoundTripper
	reaper reaper
}

func (t reapingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	collection, name := path.Split(request.URL.Path)
	if err != nil || request.Method != http.MethodDelete || collection != "/api/v1/namespaces/" {
		return response, err
	}
	if err := t.reaper.reap(request.Context(), name); err != nil {
		response.Body.Close()
		return nil, err
	}
	return response, nil
}

type reaper struct {
	core      corev1.CoreV1Interface
	discovery discovery.DiscoveryInterface
	objects   metadata.Interface
}

// reap finishes the named Namespace, or all, if terminating. A dry run or a rejected delete therefore has no effect.
func (r reaper) reap(ctx context.Context, name string) error {
	selector := "status.phase=Terminating"
	if name != "" {
		selector += ",metadata.name=" + name
	}
	terminating, err := r.core.Namespaces().List(ctx, metav1.ListOptions{FieldSelector: selector})
	if err != nil {
		return err
	}
	for _, namespace := range terminating.Items {
		emptied, err := r.empty(ctx, namespace.Name)
		if emptied {
			namespace.Spec.Finalizers = nil
			_, err = r.core.Namespaces().Finalize(ctx, &namespace, metav1.UpdateOptions{})
		}
		// A conflict means that another command is doing the same.
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return fmt.Errorf("finishing the deletion of Namespace %s: %w", namespace.Name, err)
		}
	}
	return nil
}

// empty deletes all that is in a namespace. An object that a finalizer holds keeps it from being emptied.
func (r reaper) empty(ctx context.Context, namespace string) (emptied bool, err error) {
	// With no node an aggregated API never answers, so it holds nothing.
	lists, err := r.discovery.ServerPreferredNamespacedResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return false, err
	}
	resources, err := discovery.GroupVersionResources(
		discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "deletecollection"}}, lists))
	if err != nil {
		return false, err
	}
	var held atomic.Bool
	var group errgroup.Group
	for resource := range resources {
		group.Go(func() error {
			left, err := r.deleteAll(ctx, resource, namespace)
			if left {
				held.Store(true)
			}
			if apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) {
				return nil // its CRD is going too
			}
			return err
		})
	}
	err = group.Wait()
	return err == nil && !held.Load(), err
}

func (r reaper) deleteAll(ctx context.Context, resource schema.GroupVersionResource, namespace string) (left bool, err error) {
	objects := r.objects.Resource(resource).Namespace(namespace)
	if err := objects.DeleteCollection(ctx, metav1.DeleteOptions{GracePeriodSeconds: new(int64)}, metav1.ListOptions{}); err != nil {
		return false, err
	}
	remaining, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
	return err == nil && len(remaining.Items) > 0, err
}
