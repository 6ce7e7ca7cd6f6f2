package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apidiscovery "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// APIs is what a server served at one moment.
type APIs struct {
	// kinds has each kind's versions, the preferred one first.
	kinds map[schema.GroupKind][]Resource
	// names has group/version and group/version/Kind for all that is served.
	names map[string]bool
	// down has the groups whose own server did not answer.
	down map[string]bool
}

// Resource finds a kind at one version.
func (a *APIs) Resource(kind schema.GroupVersionKind) (Resource, bool) {
	for _, resource := range a.kinds[kind.GroupKind()] {
		if resource.Version == kind.Version {
			return resource, true
		}
	}
	return Resource{}, false
}

// Served finds a kind at the given version if that is served, and else at the preferred one.
func (a *APIs) Served(kind schema.GroupVersionKind) (Resource, bool) {
	if resource, found := a.Resource(kind); found || len(a.kinds[kind.GroupKind()]) == 0 {
		return resource, found
	}
	return a.kinds[kind.GroupKind()][0], true
}

// ServesAll reports whether every version of a CRD is served.
func (a *APIs) ServesAll(d *object.Definition) bool {
	return !slices.ContainsFunc(d.Versions, func(version string) bool {
		_, served := a.Resource(d.GroupKind().WithVersion(version))
		return !served
	})
}

// Down reports whether a group is registered but does not answer, so that its kinds are unknown.
func (a *APIs) Down(group string) bool { return a.down[group] }

// Names lists what is served as Helm's capabilities do.
func (a *APIs) Names() []string { return slices.Sorted(maps.Keys(a.names)) }

// Namespaced lists the kinds that a Namespace can hold, at their preferred versions.
func (a *APIs) Namespaced() []Resource {
	var resources []Resource
	for _, versions := range a.kinds {
		if versions[0].Namespaced && versions[0].stored {
			resources = append(resources, versions[0])
		}
	}
	slices.SortFunc(resources, func(a, b Resource) int { return cmp.Compare(a.String(), b.String()) })
	return resources
}

type discoveryCache struct {
	sync.Mutex
	apis    *APIs
	started time.Time
	// version has a lock of its own, so that both can be asked for at once.
	versionLock sync.Mutex
	version     string
}

// APIs returns what the server serves, asking only the first time.
func (c *Client) APIs(ctx context.Context) (*APIs, error) { return c.APIsSince(ctx, time.Time{}) }

// APIsSince returns what the server served at some moment after since. Concurrent callers share one answer.
func (c *Client) APIsSince(ctx context.Context, since time.Time) (*APIs, error) {
	c.apis.Lock()
	defer c.apis.Unlock()
	if c.apis.apis == nil || c.apis.started.Before(since) {
		started := time.Now()
		apis, err := discover(ctx, &c.SkipQueue().sender)
		if err != nil {
			return nil, fmt.Errorf("discovering the cluster's APIs: %w", err)
		}
		c.apis.apis, c.apis.started = apis, started
	}
	return c.apis.apis, nil
}

func discover(ctx context.Context, s *sender) (*APIs, error) {
	// The beta form, which Kubernetes 1.27 to 1.29 serve, has the same fields.
	const accept = discovery.AcceptV2 + ",application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList," + plainJSON
	var lists [2]apidiscovery.APIGroupDiscoveryList
	var group errgroup.Group
	for i, path := range []string{"/api", "/apis"} {
		group.Go(func() error {
			body, err := s.send(ctx, request{method: http.MethodGet, path: path, accept: accept})
			if err == nil {
				err = json.Unmarshal(body, &lists[i])
			}
			if err == nil && lists[i].Kind != "APIGroupDiscoveryList" {
				err = errors.New("the server has no aggregated discovery: Alchemy needs Kubernetes 1.27 or later")
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	apis := &APIs{kinds: map[schema.GroupKind][]Resource{}, names: map[string]bool{}, down: map[string]bool{}}
	for _, group := range slices.Concat(lists[0].Items, lists[1].Items) {
		for _, served := range group.Versions {
			apis.add(group.Name, served)
		}
	}
	return apis, nil
}

func (a *APIs) add(group string, served apidiscovery.APIVersionDiscovery) {
	if served.Freshness == apidiscovery.DiscoveryFreshnessStale {
		a.down[group] = true
		return
	}
	groupVersion := schema.GroupVersion{Group: group, Version: served.Version}
	a.names[groupVersion.String()] = true
	for _, found := range served.Resources {
		if found.ResponseKind == nil {
			continue
		}
		kind := groupVersion.WithKind(found.ResponseKind.Kind)
		a.names[groupVersion.String()+"/"+kind.Kind] = true
		a.kinds[kind.GroupKind()] = append(a.kinds[kind.GroupKind()], Resource{
			GroupVersionKind: kind, Plural: found.Resource, Namespaced: found.Scope == apidiscovery.ScopeNamespace,
			stored: slices.Contains(found.Verbs, "list") && slices.Contains(found.Verbs, "delete"),
		})
	}
}

// Version returns the server's release, such as v1.34.3.
func (c *Client) Version(ctx context.Context) (string, error) {
	c.apis.versionLock.Lock()
	defer c.apis.versionLock.Unlock()
	if c.apis.version == "" {
		var info version.Info
		if err := c.decode(ctx, request{method: http.MethodGet, path: "/version", accept: plainJSON}, &info); err != nil {
			return "", fmt.Errorf("reading the cluster's version: %w", err)
		}
		c.apis.version = info.GitVersion
	}
	return c.apis.version, nil
}
