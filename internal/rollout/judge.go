package rollout

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// Judge says whether the objects of one cluster are ready, and why not. It
// keeps one watch for each kind and namespace, however many objects are awaited.
type Judge struct {
	client    kubernetes.Interface
	dynamic   dynamic.Interface
	discovery *kube.Client
	clock     *serverClock
	// life ends every watch.
	life context.Context
	stop context.CancelFunc

	mu    sync.Mutex
	feeds map[feedKey]*feed
	tails map[string][]string
	// changed is closed and replaced when any feed changes.
	changed chan struct{}
}

type feedKey struct {
	resource  schema.GroupVersionResource
	namespace string
}

// NewJudge makes no request. It finds custom kinds through discovery, a client of the same cluster. Close the judge when done.
func NewJudge(config *rest.Config, discovery *kube.Client) (*Judge, error) {
	j := &Judge{
		discovery: discovery, clock: &serverClock{}, changed: make(chan struct{}),
		feeds: map[feedKey]*feed{}, tails: map[string][]string{},
	}
	config = rest.CopyConfig(config)
	// These limits would cut a watch or a log short.
	config.Timeout, config.QPS = 0, -1
	config.Wrap(j.clock.wrap)
	var err error
	if j.client, j.dynamic, err = newClients(config); err != nil {
		return nil, err
	}
	// The zero logger keeps client-go from printing about each broken watch.
	j.life, j.stop = context.WithCancel(klog.NewContext(context.Background(), klog.Logger{}))
	return j, nil
}

// Close ends the watches.
func (j *Judge) Close() { j.stop() }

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
	close(j.changed)
	j.changed = make(chan struct{})
}

func (j *Judge) nextChange() <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.changed
}

// feedOf asks discovery only for a custom kind, whose plural cannot be guessed.
func (j *Judge) feedOf(ctx context.Context, t Target) (*feed, error) {
	kind := t.kind()
	if !t.isCustom() {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		return j.feed(resource, t.Namespace), nil
	}
	// Any earlier answer will do if it has the kind. If not, the kind may be newer than the answer.
	for _, since := range []time.Time{{}, time.Now().Add(-readGap)} {
		apis, err := j.discovery.APIsSince(ctx, since)
		if err != nil {
			return nil, err
		}
		if resource, served := apis.Resource(kind); served {
			return j.feed(kind.GroupVersion().WithResource(resource.Plural), t.Namespace), nil
		}
	}
	return nil, fmt.Errorf("the cluster does not serve %s in %s", kind.Kind, kind.GroupVersion())
}
