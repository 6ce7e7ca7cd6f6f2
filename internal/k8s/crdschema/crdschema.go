// Package crdschema compares two versions of a CRD, to find the fields that the server would prune from its instances.
package crdschema

import (
	"maps"
	"reflect"
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// schema is an OpenAPI schema as a CRD holds it.
type schema = map[string]any

// Narrowing is a schema that loses a field.
type Narrowing struct {
	// Version is the one at which the instances have the field now, and Stored means that they are stored at it.
	Version       string
	Stored        bool
	before, after schema
}

func schemasOf(crd map[string]any) (byVersion map[string]schema, storage string) {
	byVersion = map[string]schema{}
	for _, version := range object.Items(crd, "spec", "versions") {
		name := object.Field[string](version, "name")
		byVersion[name] = object.Field[schema](version, "schema", "openAPIV3Schema")
		if object.Field[bool](version, "storage") {
			storage = name
		}
	}
	return byVersion, storage
}

// Narrowings lists the schemas that lose a field when the live CRD becomes next.
func Narrowings(live, next map[string]any) (found []Narrowing) {
	before, stored := schemasOf(live)
	after, nextStored := schemasOf(next)
	compare := func(from, to string) {
		if before[from] != nil && after[to] != nil && narrows(before[from], after[to]) {
			found = append(found, Narrowing{from, from == stored, before[from], after[to]})
		}
	}
	for _, version := range slices.Sorted(maps.Keys(before)) {
		compare(version, version)
	}
	// With no webhook to convert it, an instance is stored with the fields that it has.
	if stored != nextStored && object.Field[string](next, "spec", "conversion", "strategy") != "Webhook" {
		compare(stored, nextStored)
	}
	return found
}

// Removes reports whether next lacks a version or a field that the live CRD has.
func Removes(live, next map[string]any) bool {
	before, _ := schemasOf(live)
	after, _ := schemasOf(next)
	for version, old := range before {
		if kept, has := after[version]; !has || narrows(old, kept) {
			return true
		}
	}
	return false
}

var anything = schema{"x-kubernetes-preserve-unknown-fields": true}

// fieldOf is the schema of an object's field, or nil if the server prunes it.
func fieldOf(s schema, name string) schema {
	if field := object.Field[schema](s, "properties", name); field != nil {
		return field
	}
	if field := object.Field[schema](s, "additionalProperties"); field != nil {
		return field
	}
	isMetadata := s["x-kubernetes-embedded-resource"] == true && slices.Contains(standard, name)
	if isMetadata || s["x-kubernetes-preserve-unknown-fields"] == true || s["additionalProperties"] == true {
		return anything
	}
	return nil
}

func itemOf(s schema) schema {
	if items := object.Field[schema](s, "items"); items != nil && s["x-kubernetes-preserve-unknown-fields"] != true {
		return items
	}
	return anything
}

// standard has the fields that every object keeps, whatever its schema.
var standard = []string{"apiVersion", "kind", "metadata"}

// undeclared stands for any field that a schema does not name.
const undeclared = ""

func narrows(before, after schema) bool {
	if reflect.DeepEqual(before, after) || reflect.DeepEqual(after, anything) {
		return false
	}
	if before["type"] == "array" {
		return narrows(itemOf(before), itemOf(after))
	}
	for _, name := range append(slices.Collect(maps.Keys(object.Field[schema](before, "properties"))), undeclared) {
		old, kept := fieldOf(before, name), fieldOf(after, name)
		if old != nil && (kept == nil && !slices.Contains(standard[:2], name) && !isBareMetadata(name, old) || kept != nil && narrows(old, kept)) {
			return true
		}
	}
	return false
}

func isBareMetadata(name string, s schema) bool { return name == "metadata" && s["properties"] == nil }

// Pruned lists the fields outside status that the instance would lose. One that only has its default does not count.
func (n Narrowing) Pruned(instance map[string]any) []string {
	fields := maps.Clone(instance)
	maps.DeleteFunc(fields, func(name string, _ any) bool { return name == "status" || slices.Contains(standard, name) })
	return slices.Compact(slices.Sorted(slices.Values(pruned("", fields, n.before, n.after))))
}

func pruned(path string, value any, before, after schema) (paths []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			paths = append(paths, pruned(path+"[]", item, itemOf(before), itemOf(after))...)
		}
	case map[string]any:
		if path != "" {
			path += "."
		}
		for name, child := range value {
			if old, kept := fieldOf(before, name), fieldOf(after, name); kept != nil {
				paths = append(paths, pruned(path+name, child, old, kept)...)
			} else if !reflect.DeepEqual(child, old["default"]) {
				paths = append(paths, path+name)
			}
		}
	}
	return paths
}
