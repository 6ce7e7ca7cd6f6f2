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
	warnings := moves(before, after)
	before, after = cmp.Or(before, &schema.Plan{}), cmp.Or(after, &schema.Plan{})
	var masker mask.Masker
	changes, err := history.Compare(ctx, &history.Restored{Plan: before}, &history.Restored{Plan: after}, "", &masker)
	if err != nil {
		return nil, err
	}
	changes.Warnings = append(changes.Warnings, warnings...)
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

// moves warns of the changes that make the stack another one to the cluster, although its objects may be the same.
func moves(before, after *schema.Plan) (warnings []string) {
	if before == nil || after == nil {
		return nil
	}
	differ := func(a, b schema.Connection) bool {
		a.Registry, a.ID = b.Registry, b.ID
		return a != b
	}
	if before.Name != after.Name {
		warnings = append(warnings, "the stack was named "+before.Name+": run `alchemy state move` before the next apply, which otherwise starts with no state")
	}
	if differ(before.Cluster, after.Cluster) {
		warnings = append(warnings, "the stack's cluster has changed: if it is another cluster, every object is created there, and stays in the old one")
	} else if differ(before.State.Cluster, after.State.Cluster) || before.State.Namespace != after.State.Namespace {
		warnings = append(warnings, "the place of the stack's state has changed: run `alchemy state move` before the next apply")
	}
	return warnings
}
