package fields

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Follow finds the value at a path of managedFields, and that path as a diff spells it.
func Follow(body map[string]any, path fieldpath.Path) (found any, spelled string) {
	found = body
	for _, element := range path {
		if element.FieldName != nil {
			holder, _ := found.(map[string]any)
			found, spelled = holder[*element.FieldName], Child(spelled, *element.FieldName)
			continue
		}
		list, _ := found.([]any)
		n := slices.IndexFunc(list, func(entry any) bool { return selects(element, entry) })
		if n < 0 {
			return nil, ""
		}
		paths, _ := Entries(spelled, list)
		found, spelled = list[n], paths[n]
	}
	return found, spelled
}

// Remove deletes from the body the field or the list entry that a field manager's path leads to, if it is there.
func Remove(body map[string]any, path fieldpath.Path) {
	last, parent := path[len(path)-1], path[:len(path)-1]
	holder, _ := Follow(body, parent)
	switch holder := holder.(type) {
	case map[string]any:
		if last.FieldName != nil {
			delete(holder, *last.FieldName)
		}
	case []any:
		outer, _ := Follow(body, parent[:len(parent)-1])
		if outer, isMap := outer.(map[string]any); isMap && parent[len(parent)-1].FieldName != nil {
			outer[*parent[len(parent)-1].FieldName] = slices.DeleteFunc(holder, func(entry any) bool { return selects(last, entry) })
		}
	}
}

func selects(element fieldpath.PathElement, entry any) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(entry))
	}
	fields, _ := entry.(map[string]any)
	return element.Key != nil && !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		return !value.Equals(key.Value, value.NewValueInterface(fields[key.Name]))
	})
}
