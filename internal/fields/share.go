package fields

// Share returns a body equal to body, in which each part that like has too is like's own.
// A small map takes 300 bytes, so bodies that are much alike take half the memory or less that way.
// It changes neither, and from then on nothing may.
func Share(body, like map[string]any) map[string]any {
	shared, _ := shareMap(body, like)
	return shared
}

func shareMap(value, like map[string]any) (shared map[string]any, same bool) {
	if value == nil || like == nil {
		return value, value == nil && like == nil
	}
	shared, same = make(map[string]any, len(value)), len(value) == len(like)
	for name, child := range value {
		twin, found := like[name]
		child, equal := shareValue(child, twin)
		shared[name], same = child, same && found && equal
	}
	if same {
		return like, true
	}
	return shared, false
}

func shareList(value, like []any) (shared []any, same bool) {
	if value == nil || like == nil {
		return value, value == nil && like == nil
	}
	shared, same = append([]any{}, value...), len(value) == len(like)
	for n := range min(len(value), len(like)) {
		entry, equal := shareValue(value[n], like[n])
		shared[n], same = entry, same && equal
	}
	return shared, same
}

func shareValue(value, like any) (shared any, same bool) {
	switch typed := value.(type) {
	case map[string]any:
		twin, alike := like.(map[string]any)
		shared, same = shareMap(typed, twin)
		same = same && alike
	case []any:
		twin, alike := like.([]any)
		shared, same = shareList(typed, twin)
		same = same && alike
	default:
		shared, same = value, value == like
	}
	if same {
		return like, true
	}
	return shared, false
}
