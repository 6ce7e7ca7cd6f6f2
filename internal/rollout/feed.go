package rollout

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
)

// A feed is a live copy of one kind's objects in one namespace. Unlike an
// informer it says why it cannot read, and never starts from a stale list.
type feed struct {
	client  dynamic.ResourceInterface
	changed func()
	// tried is closed once the first list has succeeded or failed.
	tried chan struct{}

	mu       sync.Mutex
	err      error
	named    map[string]metav1.Object
	children map[types.UID]map[string]metav1.Object
	// deleted is nil unless the cache has KeepDeleted.
	deleted map[types.UID]metav1.Object
}

func startFeed(ctx context.Context, client dynamic.ResourceInterface, keepDeleted bool, changed func()) *feed {
	f := &feed{client: client, changed: changed, tried: make(chan struct{})}
	if keepDeleted {
		f.deleted = map[types.UID]metav1.Object{}
	}
	go f.run(ctx)
	return f
}

// run lists again whenever a watch ends, so a user who may list but not watch is served too.
func (f *feed) run(ctx context.Context) {
	markTried := sync.OnceFunc(func() { close(f.tried) })
	delay := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10, Cap: 3 * time.Second}.DelayFunc()
	for {
		version, err := f.list(ctx)
		markTried()
		f.changed()
		if apierrors.IsForbidden(err) {
			return
		}
		if err == nil {
			f.watch(ctx, version)
		}
		if sleep(ctx, delay()) != nil {
			return
		}
	}
}

func (f *feed) list(ctx context.Context) (version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	list, err := f.client.List(ctx, metav1.ListOptions{})
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err = err; err != nil {
		return "", err
	}
	f.named, f.children = map[string]metav1.Object{}, map[types.UID]map[string]metav1.Object{}
	for i := range list.Items {
		f.put(typed(&list.Items[i]))
	}
	return list.GetResourceVersion(), nil
}

// watch returns no error: if the problem persists, the next list reports it.
func (f *feed) watch(ctx context.Context, version string) {
	stream, err := f.client.Watch(ctx, metav1.ListOptions{ResourceVersion: version})
	if err != nil {
		return
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		body, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			return
		}
		f.update(typed(body), event.Type == watch.Deleted)
		f.changed()
	}
}

func (f *feed) update(item metav1.Object, deleted bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.drop(item.GetName())
	switch {
	case !deleted:
		f.put(item)
	case f.deleted != nil && parentOf(item) == "":
		f.deleted[item.GetUID()] = item
	}
}

func (f *feed) put(item metav1.Object) {
	parent := parentOf(item)
	if f.children[parent] == nil {
		f.children[parent] = map[string]metav1.Object{}
	}
	f.named[item.GetName()], f.children[parent][item.GetName()] = item, item
}

func (f *feed) drop(name string) {
	old, found := f.named[name]
	if !found {
		return
	}
	parent := parentOf(old)
	delete(f.named, name)
	if delete(f.children[parent], name); len(f.children[parent]) == 0 {
		delete(f.children, parent)
	}
}

// read calls visit under the lock, unless the last list failed.
func (f *feed) read(ctx context.Context, visit func()) error {
	select {
	case <-f.tried:
	case <-ctx.Done():
		return ctx.Err()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil {
		visit()
	}
	return f.err
}

// find is nil if the feed has no copy as new as the target.
func (f *feed) find(ctx context.Context, t Target) (found metav1.Object, err error) {
	err = f.read(ctx, func() {
		if item, ok := f.named[t.Name]; ok && t.is(item) {
			found = item
		} else {
			found = f.deleted[types.UID(t.UID)]
		}
	})
	return found, err
}

// parentOf is an object's controller, or what an event is about.
func parentOf(item metav1.Object) types.UID {
	if event, ok := item.(*corev1.Event); ok {
		return event.InvolvedObject.UID
	}
	if owner := metav1.GetControllerOfNoCopy(item); owner != nil {
		return owner.UID
	}
	return ""
}

// typed gives a built-in object its Go type. A custom resource stays as it is.
func typed(body *unstructured.Unstructured) metav1.Object {
	body.SetManagedFields(nil)
	empty, err := scheme.Scheme.New(body.GroupVersionKind())
	item, ok := empty.(metav1.Object)
	if err != nil || !ok || runtime.DefaultUnstructuredConverter.FromUnstructured(body.Object, item) != nil {
		return body
	}
	return item
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
