package managers

import (
	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/kube"
)

// ChangedBy names the manager, other than Alchemy's apply, that owns a field of the live object.
func ChangedBy(live *kube.Object, path string) string {
	for _, s := range Of(live) {
		if s.IsOurs() {
			continue
		}
		for owned := range s.Fields.Leaves().All() {
			_, spelled := fields.Follow(live.Object, owned)
			if spelled != "" && (fields.Under(path, spelled) || fields.Under(spelled, path)) {
				return s.Manager
			}
		}
	}
	return ""
}
