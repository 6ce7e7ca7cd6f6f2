package journal

import (
	"maps"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// provenanceOf says how the resource comes to have a Namespace or a CRD. foreign is the UID of one that it adopts.
func (a Applying) provenanceOf(o *model.DesiredObject, creates bool, foreign string) state.Provenance {
	if creates || foreign != "" && foreign == a.journal.before.NamespaceUID || !o.ID.Is(object.Namespace, object.CRD) {
		return state.Created
	}
	// This run's entries count too: another resource may have created it a moment ago.
	entries := a.journal.entries[o.ID]
	for _, resource := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[resource]
		if isSame := foreign == "" || entry.UID == "" || entry.UID == foreign; isSame && entry.Provenance != state.Borrowed {
			return entry.Provenance
		}
	}
	if a.resource.OnlyEnsures(o) {
		return state.Borrowed
	}
	return state.Adopted
}
