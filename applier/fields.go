package applier

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/object"
)

// difference is one field that differs between two bodies. A side is nil where the field is absent.
type difference struct {
	path          string
	before, after any
}

// bookkeeping has the fields that are the server's, and kubectl's copy of a whole object, secrets and all.
var bookkeeping = []string{
	"apiVersion", "kind", "status", "metadata.managedFields", "metadata.resourceVersion", "metadata.generation",
	"metadata.uid", "metadata.creationTimestamp", `metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]`,
	`metadata.annotations["deprecated.daemonset.template.generation"]`,
}

// compare lists the fields that differ, in order.
func compare(before, after map[string]any) []difference { return compareAt("", before, after) }

func compareAt(path string, before, after any) []difference {
	if slices.Contains(bookkeeping, path) || reflect.DeepEqual(before, after) {
		return nil
	}
	var differences []difference
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	if (wasMap || before == nil) && (isMap || after == nil) && len(oldMap)+len(newMap) > 0 {
		names := slices.AppendSeq(slices.Collect(maps.Keys(oldMap)), maps.Keys(newMap))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			differences = append(differences, compareAt(fieldPath(path, name), oldMap[name], newMap[name])...)
		}
		return differences
	}
	oldList, _ := before.([]any)
	newList, _ := after.([]any)
	oldPaths, oldNamed := entryPaths(path, oldList)
	newPaths, newNamed := entryPaths(path, newList)
	if (oldNamed && newNamed) || (len(oldList) == len(newList) && slices.Equal(oldPaths, newPaths)) {
		differences = compareEntries(oldList, newList, oldPaths, newPaths)
	}
	// Scalars, and lists that were reordered or cannot be paired, differ as a whole.
	if len(differences) == 0 {
		return []difference{{path, before, after}}
	}
	return differences
}

func compareEntries(before, after []any, oldPaths, newPaths []string) (differences []difference) {
	for n, path := range oldPaths {
		if !slices.Contains(newPaths, path) {
			differences = append(differences, difference{path, before[n], nil})
		}
	}
	for n, path := range newPaths {
		if old := slices.Index(oldPaths, path); old >= 0 {
			differences = append(differences, compareAt(path, before[old], after[n])...)
		} else {
			differences = append(differences, difference{path, nil, after[n]})
		}
	}
	return differences
}

func fieldPath(parent, name string) string {
	switch {
	case name == "" || strings.ContainsAny(name, `./[]" `):
		return parent + "[" + strconv.Quote(name) + "]"
	case parent == "":
		return name
	}
	return parent + "." + name
}

// entryPaths names a list's entries by their names if each has its own, and else by their positions.
func entryPaths(parent string, list []any) (paths []string, named bool) {
	for _, entry := range list {
		fields, _ := entry.(map[string]any)
		name := object.Field[string](fields, "name")
		path := parent + "[" + name + "]"
		if name == "" || slices.Contains(paths, path) {
			paths = paths[:0]
			for n := range list {
				paths = append(paths, fmt.Sprintf("%s[%d]", parent, n))
			}
			return paths, false
		}
		paths = append(paths, path)
	}
	return paths, true
}

// under reports whether path is parent or a field within it.
func under(path, parent string) bool {
	rest, found := strings.CutPrefix(path, parent)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// mapLeaves returns a copy of value with each scalar passed through change.
func mapLeaves(path string, value any, change func(path string, leaf any) any) any {
	switch value := value.(type) {
	case map[string]any:
		changed := make(map[string]any, len(value))
		for name, child := range value {
			changed[name] = mapLeaves(fieldPath(path, name), child, change)
		}
		return changed
	case []any:
		paths, _ := entryPaths(path, value)
		changed := make([]any, len(value))
		for n, child := range value {
			changed[n] = mapLeaves(paths[n], child, change)
		}
		return changed
	}
	return change(path, value)
}

// leaves maps the path of each of a body's scalars to its value.
func leaves(body map[string]any) map[string]any {
	found := map[string]any{}
	mapLeaves("", body, func(path string, leaf any) any { found[path] = leaf; return nil })
	return found
}

// overlay is what an apply would roughly make of live, for when the server cannot be asked.
func overlay(live, sent map[string]any) map[string]any {
	return overlayValue(runtime.DeepCopyJSON(live), sent).(map[string]any)
}

func overlayValue(live, sent any) any {
	switch sent := sent.(type) {
	case map[string]any:
		merged, ok := live.(map[string]any)
		if !ok {
			return sent
		}
		for name, child := range sent {
			merged[name] = overlayValue(merged[name], child)
		}
		return merged
	case []any:
		entries, _ := live.([]any)
		livePaths, _ := entryPaths("", entries)
		sentPaths, _ := entryPaths("", sent)
		merged := slices.Clone(sent)
		for n, path := range sentPaths {
			if old := slices.Index(livePaths, path); old >= 0 {
				merged[n] = overlayValue(entries[old], sent[n])
			}
		}
		return merged
	}
	return sent
}
