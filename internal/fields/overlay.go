package fields

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// Overlay is what an apply would roughly make of live, for when the server cannot be asked.
func Overlay(live, sent map[string]any) map[string]any {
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
		livePaths, _ := Entries("", entries)
		sentPaths, _ := Entries("", sent)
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
