package model

import (
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// Provenance says how the stack came to have a Namespace or a CRD. It is Borrowed only if every entry says so.
func (r *Recorded) Provenance(id ObjectID) state.Provenance {
	provenance := state.Created
	for n, recorded := range r.entries[id] {
		if n == 0 || provenance == state.Borrowed {
			provenance = recorded.Provenance
		}
	}
	return provenance
}

// OnlyEnsures reports whether the resource needs the object to exist without declaring it: by createNamespace, or in a crds folder.
func (r *Resource) OnlyEnsures(o *DesiredObject) bool {
	if o.Index != FromChart {
		return r.Spec.Chart != nil && o.ID.Is(object.Namespace)
	}
	return o.ID.Is(object.CRD) && strings.Contains(o.Source.File, "/crds/") && !strings.Contains(o.Source.File, "/templates/")
}
