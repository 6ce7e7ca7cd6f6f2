package model

import (
	"cmp"
	"fmt"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// Sketch is what the resource declares, as far as can be told with no cluster and no render.
func (r *Resource) Sketch() []object.Declared {
	var declared []object.Declared
	add := func(key object.Key, defines *object.Definition) {
		declared = append(declared, object.Declared{Resource: r.ID, Cluster: fmt.Sprint(r.Spec.Cluster), Key: key, Defines: defines})
	}
	for _, o := range r.Spec.Objects {
		for _, key := range possibleKeys(o, r.Spec.Namespace) {
			add(key, object.Defined(o.Body))
		}
	}
	if r.Spec.Chart != nil {
		add(object.Key{Namespace: r.Spec.Namespace}, nil)
		for _, entry := range r.Entries() {
			add(entry.Key, entry.Defines)
		}
	}
	return declared
}

// possibleKeys has two keys for a custom resource, since only a cluster knows whether it is namespaced.
func possibleKeys(o schema.Object, namespace string) []object.Key {
	var keys []object.Key
	key := object.KeyOf(o.Body)
	namespaced, known := object.BuiltinScope(key.GroupKind())
	if !namespaced {
		keys = append(keys, object.Key{Group: key.Group, Kind: key.Kind, Name: key.Name})
	}
	if namespaced || !known {
		key.Namespace = cmp.Or(key.Namespace, namespace)
		keys = append(keys, key)
	}
	return keys
}
