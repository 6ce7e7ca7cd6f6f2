// Package object identifies Kubernetes objects, and works out the order
// in which objects and the resources that declare them are applied.
package object

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Key identifies an object within a cluster. It does not include the API version.
type Key struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// KeyFields are the paths of the fields that a key is read from.
var KeyFields = [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}}

// KeyOf reads the key from a body whose namespace has been settled by Place.
func KeyOf(body map[string]any) Key {
	u := unstructured.Unstructured{Object: body}
	kind := u.GroupVersionKind()
	return Key{Group: kind.Group, Kind: kind.Kind, Namespace: u.GetNamespace(), Name: u.GetName()}
}

// NamespaceKey is the key of the Namespace called name.
func NamespaceKey(name string) Key { return Key{Kind: Namespace.Kind, Name: name} }

// GroupKind is the key's kind together with its group.
func (k Key) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Kind} }

// Is reports whether the object is of one of the kinds.
func (k Key) Is(kinds ...schema.GroupKind) bool {
	for _, kind := range kinds {
		if k.Kind == kind.Kind && k.Group == kind.Group {
			return true
		}
	}
	return false
}

func (k Key) String() string {
	if k.Namespace == "" {
		return k.Kind + " " + k.Name
	}
	return k.Kind + " " + k.Namespace + "/" + k.Name
}

// Compare orders keys by kind order, then by name.
func (k Key) Compare(other Key) int {
	return cmp.Or(
		cmp.Compare(Level(k.GroupKind()), Level(other.GroupKind())),
		cmp.Compare(k.Kind, other.Kind),
		cmp.Compare(k.Group, other.Group),
		cmp.Compare(k.Namespace, other.Namespace),
		cmp.Compare(k.Name, other.Name),
	)
}

// Place sets the fallback namespace on a namespaced object that has none, and
// removes the namespace from a cluster-scoped one. It modifies body.
func Place(body map[string]any, namespaced bool, fallback string) {
	u := unstructured.Unstructured{Object: body}
	switch {
	case !namespaced:
		u.SetNamespace("")
	case u.GetNamespace() == "":
		u.SetNamespace(fallback)
	}
}
