package applier_test

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// objectID names an object. The namespace is empty for a kind that has none.
type objectID struct{ kind, namespace, name string }

func (id objectID) String() string {
	if id.namespace == "" {
		return id.kind + " " + id.name
	}
	return id.kind + " " + id.namespace + "/" + id.name
}

func idOf(o *unstructured.Unstructured) objectID {
	return objectID{o.GetKind(), o.GetNamespace(), o.GetName()}
}

var clusterScoped = map[string]bool{"Namespace": true, "CustomResourceDefinition": true, "ValidatingWebhookConfiguration": true, "ClusterRole": true}

const pvcSpec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"

// admin reads and changes objects out of band, as someone with kubectl would.
type admin struct {
	cluster *testcluster.Cluster
	// home is the test's own namespace. The test's Widgets are in the group HOME.test.
	home string
}

func (a admin) apiVersion(kind string) string {
	switch kind {
	case "Deployment", "StatefulSet":
		return "apps/v1"
	case "Job":
		return "batch/v1"
	case "ClusterRole", "RoleBinding":
		return "rbac.authorization.k8s.io/v1"
	case "Lease":
		return "coordination.k8s.io/v1"
	case "CustomResourceDefinition":
		return "apiextensions.k8s.io/v1"
	case "ValidatingWebhookConfiguration":
		return "admissionregistration.k8s.io/v1"
	case "Widget":
		return a.home + ".test/v1"
	}
	return "v1"
}

// id reads NAME or NAMESPACE/NAME.
func (a admin) id(kind, name string) objectID {
	if namespace, name, found := strings.Cut(name, "/"); found {
		return objectID{kind, namespace, name}
	}
	if clusterScoped[kind] {
		return objectID{kind: kind, name: name}
	}
	return objectID{kind, a.home, name}
}

func (a admin) api(kind, namespace string) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(kubeschema.FromAPIVersionAndKind(a.apiVersion(kind), kind))
	return a.cluster.Dynamic.Resource(resource).Namespace(namespace)
}

// get returns nil for an object that is gone or terminating.
func (a admin) get(id objectID) (*unstructured.Unstructured, error) {
	o, err := a.api(id.kind, id.namespace).Get(context.Background(), id.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || (err == nil && o.GetDeletionTimestamp() != nil) {
		return nil, nil
	}
	return o, err
}

// create takes the object's other fields as YAML. It applies, since the server delays a create of a new CRD's kind.
func (a admin) create(id objectID, manager, fields string) error {
	o := &unstructured.Unstructured{Object: map[string]any{}}
	if err := yaml.Unmarshal([]byte(fields), &o.Object); err != nil {
		return err
	}
	o.SetAPIVersion(a.apiVersion(id.kind))
	o.SetKind(id.kind)
	o.SetName(id.name)
	_, err := a.api(id.kind, id.namespace).Apply(context.Background(), id.name, o, metav1.ApplyOptions{FieldManager: manager})
	return err
}

// patch takes YAML: a map is a merge patch, and a list is a JSON patch.
func (a admin) patch(id objectID, patch string, subresource ...string) error {
	body, err := yaml.YAMLToJSON([]byte(patch))
	if err != nil {
		return err
	}
	patchType := types.MergePatchType
	if strings.HasPrefix(patch, "[") {
		patchType = types.JSONPatchType
	}
	_, err = a.api(id.kind, id.namespace).Patch(context.Background(), id.name, patchType, body, metav1.PatchOptions{FieldManager: "someone"}, subresource...)
	return err
}

func (a admin) delete(id objectID, dryRun ...string) error {
	return a.api(id.kind, id.namespace).Delete(context.Background(), id.name, metav1.DeleteOptions{DryRun: dryRun})
}

// expireLease saves the fifteen seconds that a killed run's Lease would last.
func (a admin) expireLease(namespace, stack, stage string) error {
	err := a.patch(objectID{"Lease", namespace, fmt.Sprintf("alchemy.%s.%s", stack, stage)}, "spec: {holderIdentity: ''}")
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
