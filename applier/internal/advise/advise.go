// Package advise adds rollout predictions and warnings to a ChangeSet. They do not
// affect the run. A read that fails only loses its advice.
package advise

import (
	"context"
	"slices"
	"sync"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Add returns the changes with the advice.
func Add(ctx context.Context, set *clusters.Set, planned *model.ChangeSet) *model.ChangeSet {
	changes := planned.Clone()
	writing := list.Filter(changes.Resources, (*model.ResourceChange).Writes)
	changed := list.Filter(writing, func(r *model.ResourceChange) bool { return r.Scope == model.Whole })
	parallel.All(writing, func(r *model.ResourceChange) {
		var leftover bool
		var looking sync.WaitGroup
		looking.Go(func() { leftover = hasHelmLeftover(ctx, set.Of(r.ID), r) })
		// A rollback that keeps the live secrets knows its bodies.
		predicted := list.Filter(r.Objects, func(o *model.ObjectChange) bool { return hasPrediction(o) && (!r.LacksSecrets || r.Fingerprint != "") })
		warnings := parallel.Map(predicted, func(o *model.ObjectChange) []string {
			return predictRollout(ctx, set.Of(r.ID), o, len(changed))
		})
		looking.Wait()
		for _, warning := range slices.Concat(warnings...) {
			r.Warn("%s", warning)
		}
		if leftover {
			r.WarnOfHelmRecord("Helm still has a record of the release")
		}
	})
	for _, m := range list.Filter(changes.Removals(), (*model.Removal).Deletes) {
		if m.ID.Is(object.Job) && object.Field[int64](m.Live.Object, "status", "active") > 0 {
			m.Warning = m.ID.String() + " is still running, and deleting it stops it"
		}
	}
	return changes
}
