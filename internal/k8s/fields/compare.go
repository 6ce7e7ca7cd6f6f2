// Package fields compares object bodies, and names their fields by paths such as spec.containers[web].image.
package fields

import (
	"maps"
	"slices"
)

// Difference is one field that differs between two bodies. A side is nil where the field is absent.
type Difference struct {
	Path          string
	Before, After any
}

// bookkeeping has the fields that the server maintains, and kubectl's last-applied annotation, which may hold secrets.
var bookkeeping = []string{
	"apiVersion", "kind", "status", "metadata.managedFields", "metadata.resourceVersion", "metadata.generation",
	"metadata.uid", "metadata.creationTimestamp", `metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]`,
	`metadata.annotations["deprecated.daemonset.template.generation"]`,
}

// Compare lists the fields that differ, in order.
func Compare(before, after map[string]any) []Difference { return compareAt("", before, after) }

func compareAt(path string, before, after any) []Difference {
	if slices.Contains(bookkeeping, path) || equal(before, after) {
		return nil
	}
	var differences []Difference
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	if (wasMap || before == nil) && (isMap || after == nil) && len(oldMap)+len(newMap) > 0 {
		names := slices.AppendSeq(slices.Collect(maps.Keys(oldMap)), maps.Keys(newMap))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			differences = append(differences, compareAt(Child(path, name), oldMap[name], newMap[name])...)
		}
		return differences
	}
	oldList, _ := before.([]any)
	newList, _ := after.([]any)
	oldPaths, oldNamed := Entries(path, oldList)
	newPaths, newNamed := Entries(path, newList)
	if (oldNamed && newNamed) || (len(oldList) == len(newList) && slices.Equal(oldPaths, newPaths)) {
		differences = compareEntries(oldList, newList, oldPaths, newPaths)
	}
	// Scalars, and lists that were reordered or cannot be paired, differ as a whole.
	if len(differences) == 0 {
		return []Difference{{path, before, after}}
	}
	return differences
}

func compareEntries(before, after []any, oldPaths, newPaths []string) (differences []Difference) {
	oldIndex, newIndex := indexByPath(oldPaths), indexByPath(newPaths)
	for n, path := range oldPaths {
		if _, stays := newIndex[path]; !stays {
			differences = append(differences, Difference{path, before[n], nil})
		}
	}
	for n, path := range newPaths {
		if old, stays := oldIndex[path]; stays {
			differences = append(differences, compareAt(path, before[old], after[n])...)
		} else {
			differences = append(differences, Difference{path, nil, after[n]})
		}
	}
	return differences
}

func indexByPath(paths []string) map[string]int {
	index := make(map[string]int, len(paths))
	for n, path := range paths {
		index[path] = n
	}
	return index
}
