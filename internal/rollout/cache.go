package rollout

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/alchemy/alchemy/internal/k8s/kube"
)

const (
	// RequestTimeout limits each request other than a watch or a log stream.
	RequestTimeout = 30 * time.Second
	// debounce lets a burst of changes be handled once.
	debounce = 200 * time.Millisecond
	// resync is the longest pause between two passes over the cache, since some stalls only show with time.
	resync = time.Second
)

// Cache holds live copies of a cluster's objects. It starts one watch for each kind and namespace that is read.
type Cache struct {
	// Client makes single requests, and Core streams logs.
	Client *kube.Client
	Core   typedcorev1.CoreV1Interface
	// KeepDeleted retains the last state of each deleted object that has no controller, since a Job with
	// a TTL can finish and disappear between two passes. It is for short-lived caches. Set it before the first read.
	KeepDeleted bool

	dynamic dynamic.Interface
	clock   *serverClock
	// watches is the context of every watch.
	watches context.Context
	stop    context.CancelFunc

	mu    sync.Mutex
	feeds map[feedKey]*feed
	// changed is closed and replaced when any feed changes.
	changed chan struct{}
}

type feedKey struct {
	resource  schema.GroupVersionResource
	namespace string
}

// NewCache takes a config and a client for the same cluster, and sends no request. Close the cache when done.
func NewCache(config *rest.Config, client *kube.Client) (*Cache, error) {
	c := &Cache{Client: client.NoRetryOnForbidden(), clock: &serverClock{}, changed: make(chan struct{}), feeds: map[feedKey]*feed{}}
	config = rest.CopyConfig(config)
	// These limits would cut a watch or a log short.
	config.Timeout, config.QPS = 0, -1
	config.Wrap(c.clock.wrap)
	connection, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	if c.Core, err = typedcorev1.NewForConfigAndClient(config, connection); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, connection); err != nil {
		return nil, err
	}
	// The zero logger keeps client-go from printing about each broken watch.
	c.watches, c.stop = context.WithCancel(klog.NewContext(context.Background(), klog.Logger{}))
	return c, nil
}

// Close ends the watches.
func (c *Cache) Close() { c.stop() }

// Now is the API server's time.
func (c *Cache) Now() time.Time { return c.clock.now() }

// Poll calls pass at once and again after each change, until it reports that it is done, fails, or ctx ends.
func (c *Cache) Poll(ctx context.Context, pass func() (done bool, err error)) error {
	for {
		c.mu.Lock()
		changed := c.changed
		c.mu.Unlock()
		if done, err := pass(); done || err != nil {
			return err
		}
		if err := sleep(ctx, debounce); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(resync):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Cache) notify() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *Cache) feed(resource schema.GroupVersionResource, namespace string) *feed {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := feedKey{resource, namespace}
	if c.feeds[key] == nil {
		c.feeds[key] = startFeed(c.watches, c.dynamic.Resource(resource).Namespace(namespace), c.KeepDeleted, c.notify)
	}
	return c.feeds[key]
}

// Children lists the objects that parent controls, or the events about it. They are sorted by name, so that messages are stable.
func Children[T metav1.Object](ctx context.Context, c *Cache, resource kube.Resource, parent metav1.Object) ([]T, error) {
	var children []T
	f := c.feed(resource.GroupVersion().WithResource(resource.Plural), parent.GetNamespace())
	err := f.read(ctx, func() {
		for _, item := range f.children[parent.GetUID()] {
			if child, ok := item.(T); ok {
				children = append(children, child)
			}
		}
	})
	slices.SortFunc(children, func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return children, err
}
