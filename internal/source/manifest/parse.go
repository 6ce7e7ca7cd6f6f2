// Package manifest reads Kubernetes objects from files, folders and
// kustomizations as kubectl does, and applies patches to them.
package manifest

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// Parse returns the objects in a file's content. Each one's Source is name and its document's line.
func Parse(name string, data []byte) ([]schema.Object, error) { return Reader{}.Parse(name, data) }

// Parse is the package's Parse, with Edit applied.
func (r Reader) Parse(name string, data []byte) ([]schema.Object, error) {
	documents, err := ObjectDocuments(name, data)
	if r.Edit != nil {
		if _, err := r.Edit(name, data, documents); err != nil {
			return nil, err
		}
	}
	diags := []error{err}
	var objects []schema.Object
	for _, document := range documents {
		found, err := document.Objects()
		objects, diags = append(objects, found...), append(diags, err)
	}
	if err := errors.Join(append(diags, limitObjects(name, objects))...); err != nil {
		return nil, err
	}
	return objects, nil
}

// Objects is the object that the document holds, or a List's items.
func (d Document) Objects() ([]schema.Object, error) {
	body, ok := d.Value.(map[string]any)
	switch {
	case !ok:
		return nil, errorAt(d.Source, "not a Kubernetes object: expected a map with apiVersion, kind and metadata")
	case len(body) == 0:
		return nil, nil
	case isList(body):
		return d.items(body)
	}
	if err := checkIdentity(body); err != nil {
		return nil, &Error{d.Source, err}
	}
	return []schema.Object{{Body: body, Source: d.Source}}, nil
}

// isList tells a List from a custom resource whose kind merely ends in "List".
func isList(body map[string]any) bool {
	kind := object.Field[string](body, "kind")
	_, hasItems := body["items"]
	return strings.HasSuffix(kind, "List") && (hasItems || kind == "List")
}

func (d Document) items(list map[string]any) ([]schema.Object, error) {
	items, ok := list["items"].([]any)
	if !ok && list["items"] != nil {
		return nil, errorAt(d.Source, "the items of a %s must be a list", list["kind"])
	}
	var objects []schema.Object
	for _, item := range items {
		if item == nil {
			continue
		}
		// The server leaves these two out of the items of a typed list.
		if body, ok := item.(map[string]any); ok && len(body) > 0 && body["kind"] == nil && body["apiVersion"] == nil {
			body["kind"] = strings.TrimSuffix(object.Field[string](list, "kind"), "List")
			body["apiVersion"] = list["apiVersion"]
		}
		found, err := Document{item, d.Source}.Objects()
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// checkIdentity makes sure that the object's key can be read.
func checkIdentity(body map[string]any) error {
	for _, path := range object.KeyFields {
		value, _, _ := unstructured.NestedFieldNoCopy(body, path...)
		if _, isText := value.(string); value != nil && !isText {
			return fmt.Errorf("%s must be a string: put it in quotes", strings.Join(path, "."))
		}
	}
	kind, apiVersion := object.Field[string](body, "kind"), object.Field[string](body, "apiVersion")
	version, err := kubeschema.ParseGroupVersion(apiVersion)
	switch {
	case kind == "":
		return errors.New("not a Kubernetes object: it has no kind")
	case apiVersion == "":
		return fmt.Errorf("the %s has no apiVersion", kind)
	case err != nil || version.Version == "":
		return fmt.Errorf("the apiVersion %q is neither VERSION nor GROUP/VERSION", apiVersion)
	case object.Field[string](body, "metadata", "name") != "":
		return nil
	case kind == "Kustomization" || kind == "Component":
		return errors.New("a kustomization is not an object: give the path of the folder that holds it")
	case object.Field[string](body, "metadata", "generateName") != "":
		return fmt.Errorf("the %s has only a generateName, and apply needs a metadata.name", kind)
	}
	return fmt.Errorf("the %s has no metadata.name", kind)
}
