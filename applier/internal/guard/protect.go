package guard

import (
	"cmp"
	"fmt"

	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// protection is the refusal to delete what a protected resource has.
type protection struct{ resource, message string }

func (e *protection) Error() string {
	return fmt.Sprintf("%s is protected, and this would %s; take protect off it, and apply that alone first", e.resource, e.message)
}

func (g Guard) isProtected(resource string) bool {
	record := g.Recorded.Resources[resource]
	return record != nil && (record.Protect || g.Request.Protected.Has(resource))
}

// protectionOf refuses to delete an object that a protected resource has, or a Namespace or a CRD that holds one.
// A hook, and a Job that runs again, are made to be deleted.
func (g Guard) protectionOf(c keep.Candidate) *protection {
	if c.Purpose != keep.Remove && c.Purpose != keep.Recreate {
		return nil
	}
	doing := "delete "
	if c.Purpose == keep.Recreate {
		doing = "recreate "
	}
	var defines *object.Definition
	for _, recorded := range g.Recorded.EntriesFor(c.ID) {
		if g.isProtected(recorded.Resource) && !recorded.Hook {
			return &protection{recorded.Resource, doing + c.ID.String()}
		}
		defines = cmp.Or(defines, recorded.Defines)
	}
	if defines == nil && !c.ID.Is(object.Namespace) {
		return nil
	}
	for _, id := range list.Filter(g.Recorded.IDs(), g.isProtected) {
		for _, entry := range g.Recorded.Resources[id].Objects {
			inner := model.IDOf(entry)
			if !entry.Hook && (inner.NamespaceID() == c.ID || defines != nil && inner.KindID() == c.ID.DefinedKind(defines)) {
				return &protection{id, fmt.Sprintf("%s%s, and %s with it", doing, c.ID.Key, entry.Key)}
			}
		}
	}
	return nil
}

// refuseProtected adds one refusal for each protected resource that would lose an object.
func (g Guard) refuseProtected(changes *model.ChangeSet, removals []*model.Removal) {
	var candidates []keep.Candidate
	for _, m := range list.Filter(removals, (*model.Removal).Deletes) {
		if c := keep.ForRemoval(m); !g.Reason(c, nil).Applies() {
			candidates = append(candidates, c)
		}
	}
	for _, r := range changes.Resources {
		for _, o := range list.Filter(r.Objects, func(o *model.ObjectChange) bool { return o.Action == model.Recreate && !o.Rerun }) {
			candidates = append(candidates, keep.Candidate{Purpose: keep.Recreate, ID: o.ID})
		}
	}
	refused := map[string]bool{}
	for _, c := range candidates {
		if p := g.protectionOf(c); p != nil && !refused[p.resource] {
			refused[p.resource], changes.Refusals = true, append(changes.Refusals, p.Error())
		}
	}
}
