package fields

import "slices"

// Share returns a body equal to body, in which each part that like has too is like's own.
// A small map takes 300 bytes, so bodies that are much alike take half the memory or less that way.
// It changes neither, and from then on nothing may.
func Share(body, like map[string]any) map[string]any { return share(body, like).(map[string]any) }

func share(value, like any) any {
	if equal(value, like) {
		return like
	}
	switch value := value.(type) {
	case map[string]any:
		if twins, _ := like.(map[string]any); value != nil && twins != nil {
			shared := make(map[string]any, len(value))
			for name, child := range value {
				shared[name] = share(child, twins[name])
			}
			return shared
		}
	case []any:
		shared := slices.Clone(value)
		twins, _ := like.([]any)
		for n := range min(len(value), len(twins)) {
			shared[n] = share(value[n], twins[n])
		}
		return shared
	}
	return value
}
