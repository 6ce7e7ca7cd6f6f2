package review

import (
	"fmt"
	"strings"
)

// Count gives a number with its noun, such as "1 object" or "2 objects".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// joinWithin joins as many names as fit in room, one at least, and counts the rest.
func joinWithin(names []string, room int) string {
	if all := strings.Join(names, ", "); len(names) < 2 || length(all) <= room {
		return all
	}
	text, shown := names[0], 1
	for ; length(text+", "+names[shown]+" and 999 more") <= room; shown++ {
		text += ", " + names[shown]
	}
	return fmt.Sprintf("%s and %d more", text, len(names)-shown)
}

// groups splits items by their key, in the order in which each key first comes.
func groups[T any, K comparable](items []T, key func(T) K) (grouped [][]T) {
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, known := places[k]; !known {
			places[k], grouped = len(grouped), append(grouped, nil)
		}
		grouped[places[k]] = append(grouped[places[k]], item)
	}
	return grouped
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
