package kube

import (
	"net/url"
	"path"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resource is a kind at one version, with the name under which it is served.
type Resource struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool
	// stored is false for kinds that are only computed, such as metrics and reviews.
	stored bool
}

// The resources that every server has, which need no discovery.
var (
	Namespaces   = builtin("", "v1", "Namespace", "namespaces", false)
	ConfigMaps   = builtin("", "v1", "ConfigMap", "configmaps", true)
	Secrets      = builtin("", "v1", "Secret", "secrets", true)
	Services     = builtin("", "v1", "Service", "services", true)
	Pods         = builtin("", "v1", "Pod", "pods", true)
	PVCs         = builtin("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", true)
	Volumes      = builtin("", "v1", "PersistentVolume", "persistentvolumes", false)
	Quotas       = builtin("", "v1", "ResourceQuota", "resourcequotas", true)
	StatefulSets = builtin("apps", "v1", "StatefulSet", "statefulsets", true)
	ReplicaSets  = builtin("apps", "v1", "ReplicaSet", "replicasets", true)
	Autoscalers  = builtin("autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", true)
	Leases       = builtin("coordination.k8s.io", "v1", "Lease", "leases", true)
	CRDs         = builtin("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", false)
)

func builtin(group, version, kind, plural string, namespaced bool) Resource {
	return Resource{GroupVersionKind: schema.GroupVersionKind{Group: group, Version: version, Kind: kind}, Plural: plural, Namespaced: namespaced}
}

// In is the resource's objects in one namespace, or in all if that is empty.
func (r Resource) In(namespace string) Collection {
	if !r.Namespaced {
		namespace = ""
	}
	return Collection{Resource: r, Namespace: namespace}
}

// Collection is the objects of one kind in one namespace.
type Collection struct {
	Resource
	Namespace string
}

// Named is one object of the collection.
func (c Collection) Named(name string) Ref { return Ref{Collection: c, Name: name} }

func (c Collection) path() string {
	root := "/apis/" + c.Group
	if c.Group == "" {
		root = "/api"
	}
	if c.Namespace == "" {
		return path.Join(root, c.Version, c.Plural)
	}
	return path.Join(root, c.Version, "namespaces") + "/" + segment(c.Namespace) + "/" + c.Plural
}

// Ref is the address of one object.
type Ref struct {
	Collection
	Name string
}

func (r Ref) path() string { return r.Collection.path() + "/" + segment(r.Name) }

// segment keeps a user's name one element of a path, so that it can never address a collection or another object.
func segment(name string) string {
	switch name {
	case "", ".", "..":
		return url.PathEscape("%" + name)
	}
	return url.PathEscape(name)
}
