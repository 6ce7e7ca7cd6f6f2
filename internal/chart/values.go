package chart

import (
	"errors"
	"maps"

	"github.com/alchemy/alchemy/internal/manifest"
)

// Values merges the files, then the inline values, as Helm merges its -f flags.
// A null stays, so that it removes the chart's default in the render.
func Values(files []string, inline map[string]any) (map[string]any, error) {
	merged := map[string]any{}
	var faults []error
	for _, file := range files {
		values, err := readValues(file)
		merged, faults = merge(merged, values), append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return merge(merged, inline), nil
}

func readValues(file string) (map[string]any, error) {
	data, err := manifest.ReadFile(file)
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Documents(file, data)
	if err != nil {
		return nil, err
	}
	if len(documents) > 1 {
		return nil, &manifest.Error{Position: documents[1].Source, Err: errors.New("a values file has one document, and Helm would ignore this second one")}
	}
	return firstValues(documents)
}

func firstValues(documents []manifest.Document) (map[string]any, error) {
	if len(documents) == 0 {
		return nil, nil
	}
	values, ok := documents[0].Value.(map[string]any)
	if !ok {
		return nil, &manifest.Error{Position: documents[0].Source, Err: errors.New("values must be a map of names to values")}
	}
	return values, nil
}

// merge changes neither of its arguments.
func merge(base, over map[string]any) map[string]any {
	merged := make(map[string]any, len(base)+len(over))
	maps.Copy(merged, base)
	for name, value := range over {
		below, wasMap := merged[name].(map[string]any)
		if above, isMap := value.(map[string]any); wasMap && isMap {
			value = merge(below, above)
		}
		merged[name] = value
	}
	return merged
}

// helmValues is a deep copy in which every number is a float64, as when Helm reads a values file.
func helmValues(values map[string]any) map[string]any {
	copied := make(map[string]any, len(values))
	for name, value := range values {
		copied[name] = helmValue(value)
	}
	return copied
}

func helmValue(value any) any {
	switch v := value.(type) {
	case map[string]any:
		return helmValues(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = helmValue(item)
		}
		return items
	case int64:
		return float64(v)
	}
	return value
}
