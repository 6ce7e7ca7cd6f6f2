package resolve

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/schema"
)

// selectResources leaves out all but the resources that --only names, and those that they follow.
func (r *Resolver) selectResources(plan *schema.Plan) ([]*draft, error) {
	drafts := make([]*draft, len(plan.Resources))
	byID := map[string]*draft{}
	for i := range plan.Resources {
		spec := &plan.Resources[i]
		resource := model.Resource{ID: spec.ID, Spec: spec, Record: r.Recorded.Resources[spec.ID], Scope: model.Unchanged}
		drafts[i] = &draft{DesiredResource: &model.DesiredResource{Resource: resource}}
		byID[spec.ID] = drafts[i]
	}
	if len(r.Request.Only) == 0 {
		return drafts, nil
	}
	written := map[string][]string{}
	var made []object.Made
	for _, d := range drafts {
		d.Scope, written[d.ID] = model.Unselected, d.Spec.DependsOn
		made = append(made, d.Sketch()...)
	}
	edges := object.Relate(written, made).Edges
	var choose func(id string)
	choose = func(id string) {
		if d := byID[id]; !d.isSelected() {
			d.Scope = model.Unchanged
			for _, first := range edges[id] {
				choose(first)
			}
		}
	}
	for _, id := range r.Request.Only {
		if byID[id] == nil {
			return nil, fmt.Errorf("--only %s: the stack has no such resource; it has: %s", id, strings.Join(slices.Sorted(maps.Keys(byID)), ", "))
		}
		choose(id)
	}
	return drafts, nil
}

// reserved is what the unselected resources may be about to take.
func (r *Resolver) reserved(drafts []*draft) model.Reserved {
	reserved := model.Reserved{Keys: map[object.Key]bool{}}
	for _, d := range list.Filter(drafts, func(d *draft) bool { return !d.isSelected() }) {
		reserved.All = reserved.All || (d.Spec.Chart != nil && !r.Values.SameAsApplied(d.Spec))
		for _, made := range d.Sketch() {
			reserved.Keys[made.Key] = true
		}
	}
	return reserved
}
