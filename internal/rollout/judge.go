package rollout

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

// Judge says whether the objects of one cluster are ready, and why not. It
// keeps one watch for each kind and namespace, however many objects are awaited.
type Judge struct {
	client  kubernetes.Interface
	dynamic dynamic.Interface
	clock   *serverClock
	// life ends every watch.
	life context.Context
	stop context.CancelFunc

	mu      sync.Mutex
	feeds   map[feedKey]*feed
	plurals map[schema.GroupVersionKind]string
	tails   map[string][]string
	// news is closed and replaced when any feed changes.
	news chan struct{}
}

type feedKey struct {
	resource  schema.GroupVersionResource
	namespace string
}

// NewJudge makes no request. Close the judge when done.
func NewJudge(config *rest.Config) (*Judge, error) {
	j := &Judge{
		clock: &serverClock{}, news: make(chan struct{}),
		feeds: map[feedKey]*feed{}, plurals: map[schema.GroupVersionKind]string{}, tails: map[string][]string{},
	}
	config = streaming(config)
	config.Wrap(j.clock.wrap)
	connection, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	if j.client, err = kubernetes.NewForConfigAndClient(config, connection); err != nil {
		return nil, err
	}
	if j.dynamic, err = dynamic.NewForConfigAndClient(config, connection); err != nil {
		return nil, err
	}
	// The zero logger keeps client-go from printing about each broken watch.
	j.life, j.stop = context.WithCancel(klog.NewContext(context.Background(), klog.Logger{}))
	return j, nil
}

// Close ends the watches.
func (j *Judge) Close() { j.stop() }

// streaming lifts the limits that would cut a watch or a log short.
func streaming(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Timeout, config.QPS = 0, -1
	return config
}

func (j *Judge) feed(resource schema.GroupVersionResource, namespace string) *feed {
	j.mu.Lock()
	defer j.mu.Unlock()
	key := feedKey{resource, namespace}
	if j.feeds[key] == nil {
		j.feeds[key] = startFeed(j.life, j.dynamic.Resource(resource).Namespace(namespace), j.announce)
	}
	return j.feeds[key]
}

func (j *Judge) announce() {
	j.mu.Lock()
	defer j.mu.Unlock()
	close(j.news)
	j.news = make(chan struct{})
}

func (j *Judge) nextNews() <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.news
}

// feedOf asks discovery only for a custom kind, whose plural cannot be guessed.
func (j *Judge) feedOf(ctx context.Context, t Target) (*feed, error) {
	kind := t.kind()
	if !t.isCustom() {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		return j.feed(resource, t.Namespace), nil
	}
	j.mu.Lock()
	plural := j.plurals[kind]
	j.mu.Unlock()
	if plural == "" {
		var err error
		if plural, err = j.discover(ctx, kind); err != nil {
			return nil, err
		}
		j.mu.Lock()
		j.plurals[kind] = plural
		j.mu.Unlock()
	}
	return j.feed(kind.GroupVersion().WithResource(plural), t.Namespace), nil
}

func (j *Judge) discover(ctx context.Context, kind schema.GroupVersionKind) (plural string, err error) {
	var served metav1.APIResourceList
	request := j.client.Discovery().RESTClient().Get().AbsPath("/apis", kind.Group, kind.Version).Timeout(requestTimeout)
	if err := request.Do(ctx).Into(&served); err != nil {
		return "", fmt.Errorf("looking up %s: %w", kind.GroupVersion(), err)
	}
	for _, resource := range served.APIResources {
		if resource.Kind == kind.Kind && !strings.Contains(resource.Name, "/") {
			return resource.Name, nil
		}
	}
	return "", fmt.Errorf("the cluster does not serve %s in %s", kind.Kind, kind.GroupVersion())
}
