package keep

import (
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Uninstalls reports whether a chart that has left the stack is really deleted, so that its delete hooks are due.
// It is not if it lives on under another id or in another stack, is retained, or cannot be reached.
func (r Rules) Uninstalls(removals []*model.Removal, others *model.Others) bool {
	deletes := false
	for _, m := range removals {
		reason := r.Reason(ForRemoval(m), others)
		livesOn := slices.Contains([]model.KeepCause{model.StillWanted, model.HeldElsewhere, model.MayBeHeldElsewhere}, reason.Cause)
		switch {
		case m.Err != nil || m.ClusterGone != "":
			return false
		case livesOn && !m.Entry.Hook && !m.ID.Is(object.Namespace, object.CRD): // releases often share these
			return false
		case m.Deletes() && !reason.Applies() && !m.ID.Is(object.Namespace) && !m.Entry.Deferred && (!m.Entry.Hook || m.Entry.Old):
			deletes = true // an old hook is what an earlier try has left
		}
	}
	return deletes
}
