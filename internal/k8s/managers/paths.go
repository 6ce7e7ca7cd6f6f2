package managers

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// Others has the manager of each field that someone other than Alchemy's apply owns, by its path.
type Others map[string]string

// OthersOf reads them from a live object.
func OthersOf(live *kube.Object) Others {
	shares, all := Of(live), fieldpath.NewSet()
	for _, s := range shares {
		all = all.Union(s.Fields)
	}
	// Whoever created a map or a list item still owns it after others have taken the fields in it.
	others, leaves := Others{}, all.Leaves()
	for _, s := range slices.Backward(shares) {
		if s.IsOurs() {
			continue
		}
		s.Fields.Intersection(leaves).Iterate(func(owned fieldpath.Path) {
			if _, path := fields.Follow(live.Object, owned); path != "" {
				others[path] = s.Manager
			}
		})
	}
	return others
}

// At names a manager that owns the field, a part of it, or the atomic map or list that it is in.
func (o Others) At(path string) string {
	for _, owned := range slices.Sorted(maps.Keys(o)) {
		if fields.Under(path, owned) || fields.Under(owned, path) {
			return o[owned]
		}
	}
	return ""
}

// ChangedBy is At for one field of a live object.
func ChangedBy(live *kube.Object, path string) string { return OthersOf(live).At(path) }
