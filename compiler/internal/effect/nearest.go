package effect

import (
	"maps"
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/suggest"
)

// Nearest returns the key of the chart that the user most likely meant: the path itself if the chart has it, or nil.
func (c *Chart) Nearest(path Path) Path {
	// A chart with no defaults is no free-form map.
	if respelt := respell(c.outline.Defaults, path); respelt != nil && len(c.outline.Defaults) > 0 {
		return respelt
	}
	return moved(c.outline.Defaults, path)
}

// takesAnyKey is true of a default that is an empty map, as that of resources or podLabels often is.
func takesAnyKey(defaults any) bool {
	keys, isMap := defaults.(map[string]any)
	return isMap && len(keys) == 0
}

// respell corrects typos.
func respell(defaults any, path Path) Path {
	if len(path) == 0 || takesAnyKey(defaults) {
		return append(Path{}, path...)
	}
	keys, _ := defaults.(map[string]any)
	key := path[0]
	if _, has := keys[key]; !has {
		key = suggest.Nearest(key, slices.Sorted(maps.Keys(keys)))
	}
	if rest := respell(keys[key], path[1:]); key != "" && rest != nil {
		return append(Path{key}, rest...)
	}
	return nil
}

// moved finds the one key in another place that has the same name, and that shares the most of the path's other keys.
func moved(defaults map[string]any, path Path) (best Path) {
	bestScore, isTie := 0, false
	for _, other := range Leaves(defaults) {
		end := slices.Index(path, other[len(other)-1]) + 1
		if end == 0 || end < len(path) && !takesAnyKey(object.At(defaults, other...)) {
			continue
		}
		score := 0
		for _, key := range other {
			if slices.Contains(path, key) {
				score++
			}
		}
		if score > bestScore {
			best, bestScore, isTie = slices.Concat(other, path[end:]), score, false
		} else if score == bestScore {
			isTie = true
		}
	}
	if isTie {
		return nil
	}
	return best
}
