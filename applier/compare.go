package applier

import (
	"cmp"
	"context"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/advise"
	"github.com/alchemy/alchemy/applier/internal/history"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/schema"
)

// Compare returns what an apply of after would change on a cluster that has exactly before. It consults no cluster,
// and reads no secret. Either plan may be nil, for a stack that is new or removed. The changes have no digest.
func Compare(ctx context.Context, before, after *schema.Plan) (*Changes, error) {
	stack := cmp.Or(after, before, &schema.Plan{}).Stack
	before, after = cmp.Or(before, &schema.Plan{}), cmp.Or(after, &schema.Plan{})
	var masker mask.Masker
	changes, err := history.Compare(ctx, &history.Restored{Plan: before}, &history.Restored{Plan: after}, &masker)
	if err != nil {
		return nil, err
	}
	for _, r := range changes.Resources {
		if r.Record != nil && len(r.Objects)+len(r.Removals) == 0 {
			r.Scope = model.Unchanged
		}
	}
	for _, old := range before.Resources {
		isProtected := old.Protect && !slices.ContainsFunc(after.Resources, func(r schema.Resource) bool { return r.ID == old.ID && !r.Protect })
		for _, m := range changes.Removals() {
			if isProtected && m.Resource == old.ID && m.Deletes() {
				changes.Refusals = append(changes.Refusals, m.ID.String()+" would be deleted, and "+old.ID+" is protected: remove protect, and apply that first")
			}
		}
	}
	c, _ := describer{&masker}.changes(stack, advise.Offline(changes, after))
	for _, r := range c.Resources {
		for i, o := range r.Objects {
			r.Objects[i].Kept = o.Action == None && o.Note != ""
		}
	}
	return c, nil
}
