package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// ReadInterval is the least time between two direct reads of an object that its watch does not have.
const ReadInterval = 2 * time.Second

var (
	// ErrForbidden marks a failed read that a retry cannot fix.
	ErrForbidden = errors.New("this user may not read it")
	// ErrNotServed marks a custom resource whose kind the cluster does not have.
	ErrNotServed = errors.New("the cluster does not serve")
)

// Tracker reads one target from a Cache, again and again.
type Tracker struct {
	Target
	cache *Cache
	// resource and feed are set by the first Fetch that finds the kind.
	resource kube.Resource
	feed     *feed
	lastRead time.Time
}

// Track sends no request.
func (c *Cache) Track(t Target) *Tracker { return &Tracker{Target: t, cache: c} }

// Fetch returns the object, as its Go type if it is built in, or nil if it is gone. known is false while
// that cannot be told: a watch that lacks the object may just be behind, so only a direct read proves it gone.
func (t *Tracker) Fetch(ctx context.Context) (found metav1.Object, known bool, err error) {
	if t.feed == nil {
		if t.resource, err = t.discover(ctx); err != nil {
			return nil, false, err
		}
		t.feed = t.cache.feed(t.resource.GroupVersion().WithResource(t.resource.Plural), t.Namespace)
	}
	found, listErr := t.feed.find(ctx, t.Target)
	if found != nil {
		return found, true, nil
	}
	if time.Since(t.lastRead) < ReadInterval {
		return nil, false, nil
	}
	t.lastRead = time.Now()
	body, err := t.Get(ctx)
	switch {
	case apierrors.IsForbidden(err) && apierrors.IsForbidden(listErr):
		return nil, false, fmt.Errorf("%w: %w", ErrForbidden, err)
	case apierrors.IsNotFound(err), err == nil && t.UID != "" && t.UID != string(body.GetUID()):
		return nil, true, nil
	case err != nil:
		return nil, false, err
	}
	return typed(body), t.is(body), nil
}

// Get reads a fetched object from the server. Unlike a cached copy, it has its managed fields.
func (t *Tracker) Get(ctx context.Context) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	return t.feed.client.Get(ctx, t.Name, metav1.GetOptions{})
}

// IsDeleted reports whether a fetched object is being deleted, or is the last state of one that was.
func (t *Tracker) IsDeleted(item metav1.Object) bool {
	t.feed.mu.Lock()
	defer t.feed.mu.Unlock()
	return item.GetDeletionTimestamp() != nil || t.feed.deleted[item.GetUID()] != nil
}

// CRDName is the name of the CRD of a fetched custom resource.
func (t *Tracker) CRDName() string { return t.resource.Plural + "." + t.resource.Group }

// discover asks the server only about a custom kind, whose plural cannot be guessed.
func (t *Tracker) discover(ctx context.Context) (kube.Resource, error) {
	if !t.IsCustom() {
		return t.Ref().Resource, nil
	}
	kind := t.GroupVersionKind()
	// Any earlier answer will do if it has the kind. If not, the kind may be newer than the answer.
	for _, since := range []time.Time{{}, time.Now().Add(-ReadInterval)} {
		apis, err := t.cache.Client.APIsSince(ctx, since)
		if err != nil {
			return kube.Resource{}, err
		}
		if resource, served := apis.Served(kind); served {
			return resource, nil
		}
	}
	return kube.Resource{}, fmt.Errorf("%w %s in %s", ErrNotServed, kind.Kind, kind.GroupVersion())
}
