package ui

import (
	"bufio"
	"maps"
	"slices"

	"go.yaml.in/yaml/v2"

	"github.com/alchemy/alchemy/schema"
)

// Objects streams objects as YAML documents. It writes with the library that kubectl
// reads with, so that a string such as "yes" or "0644" is quoted where it must be.
// It empties the slice as it goes, so that the collector has ever less to trace.
func (t *Terminal) Objects(objects []schema.Object) error {
	out := bufio.NewWriterSize(t, 64<<10)
	for i, object := range objects {
		objects[i] = schema.Object{}
		document, err := yaml.Marshal(sortedKeys(object.Body))
		if err != nil {
			return err
		}
		_, _ = out.WriteString("---\n") // the next write reports a failure
		if _, err := out.Write(document); err != nil {
			return err
		}
	}
	return out.Flush()
}

// sortedKeys fixes the order of every map. The library's own order is not
// total where keys mix letters and digits, so it can differ between runs.
func sortedKeys(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(yaml.MapSlice, 0, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			fields = append(fields, yaml.MapItem{Key: key, Value: sortedKeys(value[key])})
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = sortedKeys(item)
		}
		return items
	}
	return value
}
