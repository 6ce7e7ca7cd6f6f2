package effect

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/source/suggest"
)

var valuesReference = regexp.MustCompile(`\.Values((?:\.\w+)+)`)

// keys is a tree of the keys that a chart has.
type keys map[string]keys

func (k keys) add(path Path) {
	for _, key := range path {
		if k[key] == nil {
			k[key] = keys{}
		}
		k = k[key]
	}
}

// Nearest returns the key of the chart that the user most likely meant: the path itself if the chart has it, or nil.
func (c *Chart) Nearest(path Path) Path {
	known, all := keys{}, Leaves(c.outline.Defaults)
	for _, template := range c.outline.Templates {
		for _, reference := range valuesReference.FindAllStringSubmatch(template, -1) {
			all = append(all, strings.Split(reference[1][1:], "."))
		}
	}
	for _, p := range all {
		known.add(p)
	}
	if respelt := known.respell(path); respelt != nil {
		return respelt
	}
	return moved(path, all)
}

// respell corrects typos. Below a key whose default is empty, as resources often is, any key is valid.
func (k keys) respell(path Path) Path {
	if len(path) == 0 || len(k) == 0 {
		return append(Path{}, path...)
	}
	key := path[0]
	if k[key] == nil {
		key = suggest.Nearest(key, slices.Sorted(maps.Keys(k)))
	}
	if rest := k[key].respell(path[1:]); key != "" && rest != nil {
		return append(Path{key}, rest...)
	}
	return nil
}

// moved finds the one key that has the same name, and the most of the path's other keys, in another place.
func moved(path Path, all []Path) (best Path) {
	bestScore, isTie := 0, false
	for _, other := range all {
		// The rest of the path may be inside a map that takes any key.
		for end := len(path); end > 0; end-- {
			if other[len(other)-1] != path[end-1] {
				continue
			}
			score := 100 - len(other)
			for _, key := range other {
				if slices.Contains(path, key) {
					score += 100
				}
			}
			if candidate := slices.Concat(other, path[end:]); score > bestScore {
				best, bestScore, isTie = candidate, score, false
			} else if score == bestScore && !slices.Equal(candidate, best) {
				isTie = true
			}
		}
	}
	if isTie {
		return nil
	}
	return best
}
