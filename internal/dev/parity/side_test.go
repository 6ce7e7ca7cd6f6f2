package parity_test

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// side is one tool's API server.
type side struct {
	*testing.T
	cluster *testcluster.Cluster
	proxy   *testcluster.Proxy
	// written has the version at which each kind was last written.
	written map[schema.GroupResource]string
	// hooks has the paths of the hook objects, since a delete has no body to tell by.
	hooks map[string]bool
}

func newSide(t *testing.T, cluster *testcluster.Cluster) *side {
	s := &side{T: t, cluster: cluster, proxy: cluster.Proxy(t), written: map[schema.GroupResource]string{}, hooks: map[string]bool{}}
	const now = `"2026-01-01T00:00:00Z"`
	isNew := func(event watch.EventType, _ metav1.Object) bool { return event == watch.Added }
	isDeleted := func(event watch.EventType, o metav1.Object) bool {
		return event == watch.Modified && o.GetDeletionTimestamp() != nil
	}
	s.patchEach(schema.GroupVersionResource{Version: "v1", Resource: "pods"}, isNew, `{"status": {"phase": "Succeeded"}}`, "status")
	s.patchEach(schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}, isNew, `{"status": {"startTime": `+now+`, "completionTime": `+now+
		`, "succeeded": 1, "conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`, "status")
	for _, protected := range []string{"persistentvolumeclaims", "persistentvolumes"} {
		s.patchEach(schema.GroupVersionResource{Version: "v1", Resource: protected}, isDeleted, `{"metadata": {"finalizers": null}}`)
	}
	// What a tool leaves behind must not meet the next case.
	t.Cleanup(func() {
		s.takeWrites()
		s.eachObject(func(resource schema.GroupVersionResource, o *unstructured.Unstructured) {
			_ = cluster.Dynamic.Resource(resource).Namespace(o.GetNamespace()).Delete(context.Background(), o.GetName(),
				metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
		})
	})
	return s
}

// patchEach simulates a node or a controller: it patches each object of the resource when it is due.
func (s *side) patchEach(resource schema.GroupVersionResource, due func(watch.EventType, metav1.Object) bool, patch string, subresource ...string) {
	api, ctx := s.cluster.Dynamic.Resource(resource), s.Context()
	events, err := api.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
	must(s.T, err)
	go func() {
		for event := range events.ResultChan() {
			if o, ok := event.Object.(*unstructured.Unstructured); ok && due(event.Type, o) {
				// If this fails, the tool that waits for the object says so.
				_, _ = api.Namespace(o.GetNamespace()).Patch(ctx, o.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
			}
		}
	}()
}

func (s *side) version() string {
	version, err := s.cluster.Client.Discovery().ServerVersion()
	must(s.T, err)
	return strings.Split(version.GitVersion, "-")[0]
}

var objectPath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/([^/]+)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?$`)

// takeWrites lists the hooks that were created since it was last asked, in order.
// "the objects" stands where other objects were created or deleted.
func (s *side) takeWrites() (order []string) {
	defer s.proxy.Reset()
	for _, r := range s.proxy.Requests() {
		path := objectPath.FindStringSubmatch(r.Path)
		if !r.IsWrite() || r.Status >= http.StatusMultipleChoices || path == nil {
			continue
		}
		var sent metav1.PartialObjectMetadata
		_ = json.Unmarshal(r.Body, &sent) // only Helm's own records are not JSON
		resource, namespace, name := schema.GroupResource{Group: path[1], Resource: path[4]}, path[3], cmp.Or(path[5], sent.Name, sent.GenerateName)
		if namespace == stateNamespace || name == "" || isToolsRecord(name) {
			continue
		}
		s.written[resource] = path[2]
		id := resource.String() + "/" + namespace + "/" + name
		switch _, isHook := sent.Annotations["helm.sh/hook"]; {
		case isHook && r.Status == http.StatusCreated:
			s.hooks[id], order = true, append(order, sent.Kind+" "+nameOf(&sent))
		case s.hooks[id] && r.Method == http.MethodDelete, resource.Resource == "customresourcedefinitions":
		case r.Status == http.StatusCreated || r.Method == http.MethodDelete:
			if len(order) == 0 || order[len(order)-1] != "the objects" {
				order = append(order, "the objects")
			}
		}
	}
	return order
}

func isToolsRecord(name string) bool {
	return strings.HasPrefix(name, "sh.helm.release.") || strings.HasPrefix(name, "alchemy.")
}

func nameOf(o metav1.Object) string {
	if o.GetGenerateName() != "" {
		return o.GetGenerateName() + "*"
	}
	return o.GetName()
}

// objectID is the same for an object on both sides.
type objectID struct{ kind, namespace, name string }

func (s *side) objects() map[objectID]*unstructured.Unstructured {
	all := map[objectID]*unstructured.Unstructured{}
	s.eachObject(func(_ schema.GroupVersionResource, o *unstructured.Unstructured) {
		all[objectID{o.GetKind(), o.GetNamespace(), nameOf(o)}] = o
	})
	return all
}

// eachObject visits the live objects of every kind that the tool wrote, less the server's own and the tool's records.
func (s *side) eachObject(visit func(schema.GroupVersionResource, *unstructured.Unstructured)) {
	for resource, version := range s.written {
		list, err := s.cluster.Dynamic.Resource(resource.WithVersion(version)).List(context.Background(), metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue // its CRD has gone
		}
		must(s.T, err)
		for _, o := range list.Items {
			servers := slices.ContainsFunc(o.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool {
				return m.Subresource == "" && (m.Manager == "kube-apiserver" || m.Manager == "api-priority-and-fairness-config-producer-v1")
			})
			if !servers && o.GetNamespace() != stateNamespace && !isToolsRecord(o.GetName()) && o.GetDeletionTimestamp() == nil {
				visit(resource.WithVersion(version), &o)
			}
		}
	}
}
