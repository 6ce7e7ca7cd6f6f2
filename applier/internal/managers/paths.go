package managers

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	smdvalue "sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/kube"
)

// Follow finds the value at one of the server's paths, and that path as a diff spells it.
func Follow(body map[string]any, path fieldpath.Path) (found any, spelled string) {
	found = body
	for _, element := range path {
		if element.FieldName != nil {
			holder, _ := found.(map[string]any)
			found, spelled = holder[*element.FieldName], fields.Child(spelled, *element.FieldName)
			continue
		}
		entries, _ := found.([]any)
		n := slices.IndexFunc(entries, func(entry any) bool { return selects(element, entry) })
		if n < 0 {
			return nil, ""
		}
		paths, _ := fields.Entries(spelled, entries)
		found, spelled = entries[n], paths[n]
	}
	return found, spelled
}

func selects(element fieldpath.PathElement, entry any) bool {
	if element.Value != nil {
		return smdvalue.Equals(*element.Value, smdvalue.NewValueInterface(entry))
	}
	holder, _ := entry.(map[string]any)
	return element.Key != nil && !slices.ContainsFunc(*element.Key, func(key smdvalue.Field) bool {
		return !smdvalue.Equals(key.Value, smdvalue.NewValueInterface(holder[key.Name]))
	})
}

// ChangedBy names the manager, other than Alchemy's apply, that owns a field of the live object.
func ChangedBy(live *kube.Object, path string) string {
	for _, s := range list.Filter(Of(live), func(s *Share) bool { return !s.IsOurs() }) {
		for owned := range s.Fields.Leaves().All() {
			_, spelled := Follow(live.Object, owned)
			if spelled != "" && (fields.Under(path, spelled) || fields.Under(spelled, path)) {
				return s.Manager
			}
		}
	}
	return ""
}
