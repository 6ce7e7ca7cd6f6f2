package kube

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
)

// Lookup is a chart's `lookup`: one object, or all of them if name is empty.
// It returns nil if there is no such object or kind, and an empty slice for an empty list.
func (c *Client) Lookup(ctx context.Context, apis *APIs, kind kubeschema.GroupVersionKind, namespace, name string) ([]*Object, error) {
	resource, served := apis.Resource(kind)
	switch {
	case !served && apis.Down(kind.Group):
		return nil, fmt.Errorf("the API %s is down", kind.GroupVersion())
	case !served || resource.Namespaced && namespace == "" && name != "":
		return nil, nil
	case name == "":
		found, err := c.List(ctx, resource.In(namespace), "", Whole)
		if apierrors.IsNotFound(err) {
			return nil, nil
		}
		return append([]*Object{}, found...), err
	}
	one, err := c.Get(ctx, resource.In(namespace).Named(name), Whole)
	if one == nil {
		return nil, err
	}
	return []*Object{one}, nil
}
