package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/restmapper"

	"github.com/alchemy/alchemy/internal/k8s/fields"
)

// resources has the kinds that a Deployment resource makes.
var resources = map[string]schema.GroupVersionResource{
	"ServiceAccount": corev1.SchemeGroupVersion.WithResource("serviceaccounts"),
	"Service":        corev1.SchemeGroupVersion.WithResource("services"),
	"Deployment":     {Group: "apps", Version: "v1", Resource: "deployments"},
}

func parse(stream []byte) ([]unstructured.Unstructured, error) {
	var objects []unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(stream)); ; {
		var document json.RawMessage
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(document) == 0 {
			continue
		}
		var object unstructured.Unstructured
		if err := object.UnmarshalJSON(document); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}

func parseExactly(stream []byte, count int) ([]unstructured.Unstructured, error) {
	objects, err := parse(stream)
	if err == nil && len(objects) != count {
		err = fmt.Errorf("got %d objects, want %d", len(objects), count)
	}
	return objects, err
}

// holds checks that the namespace has just these objects, with every field as given.
func (s *server) holds(ctx context.Context, want []unstructured.Unstructured) error {
	var live []unstructured.Unstructured
	for _, resource := range resources {
		list, err := s.dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		live = append(live, list.Items...)
	}
	return compare(want, live)
}

// holdsRelease checks that the server has each of a chart's objects, and what has changed in them since the first release.
// The rest is not compared, since a real chart's fields come back in other forms.
func (s *server) holdsRelease(ctx context.Context, want, first []unstructured.Unstructured, mustDiffer bool) error {
	groups, err := restmapper.GetAPIGroupResources(s.client.Discovery())
	if err != nil {
		return err
	}
	mapper, differs := restmapper.NewDiscoveryRESTMapper(groups), false
	for n, o := range want {
		mapping, err := mapper.RESTMapping(o.GroupVersionKind().GroupKind(), o.GroupVersionKind().Version)
		if err != nil {
			return err
		}
		in := ""
		if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			in = cmp.Or(o.GetNamespace(), namespace)
		}
		live, err := s.dynamic.Resource(mapping.Resource).Namespace(in).Get(ctx, o.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		if n >= len(first) || o.GetKind() == "Secret" {
			continue // a Secret may hold generated values
		}
		for _, change := range fields.Compare(first[n].Object, o.Object) {
			differs = true
			if slices.ContainsFunc(fields.Compare(live.Object, o.Object), func(d fields.Difference) bool { return d.Path == change.Path }) {
				return fmt.Errorf("%s %s does not have the new %s", o.GetKind(), o.GetName(), change.Path)
			}
		}
	}
	if mustDiffer && !differs {
		return errors.New("-change changes no object of the chart")
	}
	return nil
}

func compare(want, live []unstructured.Unstructured) error {
	if len(live) != len(want) {
		return fmt.Errorf("the server has %d objects, want %d", len(live), len(want))
	}
	name := func(o unstructured.Unstructured) string { return o.GetKind() + " " + o.GetName() }
	bodies := map[string]map[string]any{}
	for _, o := range live {
		bodies[name(o)] = o.Object
	}
	for _, o := range want {
		if !equality.Semantic.DeepDerivative(o.Object, bodies[name(o)]) {
			return fmt.Errorf("the server has %s as\n%v\nwant\n%v", name(o), bodies[name(o)], o.Object)
		}
	}
	return nil
}

// clear empties the namespace, and with it goes each tool's own record, which is a Secret.
func (s *server) clear(ctx context.Context) error {
	err := s.client.CoreV1().Secrets(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
	for _, resource := range resources {
		err = errors.Join(err, s.dynamic.Resource(resource).Namespace(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	}
	return err
}
