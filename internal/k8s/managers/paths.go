package managers

import (
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// ChangedBy names the manager, other than Alchemy's apply, that owns a field of the live object.
func ChangedBy(live *kube.Object, path string) string {
	for _, s := range Of(live) {
		if s.IsOurs() {
			continue
		}
		// The library's iterator cannot stop early: a range over it that does would panic.
		owns := false
		s.Fields.Leaves().Iterate(func(owned fieldpath.Path) {
			_, spelled := fields.Follow(live.Object, owned)
			owns = owns || spelled != "" && (fields.Under(path, spelled) || fields.Under(spelled, path))
		})
		if owns {
			return s.Manager
		}
	}
	return ""
}
