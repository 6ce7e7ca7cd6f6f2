package fields

import (
	"maps"
	"slices"
)

// Overlay approximates the result of an apply to live, for when a dry run is not possible.
// It changes neither, and the result shares parts with both.
func Overlay(live, sent map[string]any) map[string]any {
	return overlayValue(live, sent).(map[string]any)
}

func overlayValue(live, sent any) any {
	switch sent := sent.(type) {
	case map[string]any:
		merged, _ := live.(map[string]any)
		if merged == nil {
			return sent
		}
		merged = maps.Clone(merged)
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
