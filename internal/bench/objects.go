package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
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
