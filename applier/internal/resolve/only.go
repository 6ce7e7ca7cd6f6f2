package resolve

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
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
		if r.Request.Stored.Unknown[spec.ID] {
			drafts[i].Scope = model.Unselected
		}
	}
	if len(r.Request.Only) == 0 {
		return drafts, nil
	}
	written := map[string][]string{}
	var made []object.Declared
	for _, d := range drafts {
		d.Scope, written[d.ID] = model.Unselected, d.Spec.DependsOn
		made = append(made, d.Sketch()...)
	}
	edges := object.Relate(written, made).Edges
	var choose func(id string)
	choose = func(id string) {
		if d := byID[id]; !d.isSelected() && !r.Request.Stored.Unknown[id] {
			d.Scope = model.Unchanged
			for _, first := range edges[id] {
				choose(first)
			}
		}
	}
	for _, pattern := range r.Request.Only {
		named := list.Filter(drafts, func(d *draft) bool { return d.isNamedBy(pattern) })
		if len(named) == 0 {
			return nil, fmt.Errorf("--only %s: the stack has no such resource; it has: %s", pattern, strings.Join(slices.Sorted(maps.Keys(byID)), ", "))
		}
		for _, d := range named {
			choose(d.ID)
		}
	}
	return drafts, nil
}

// isNamedBy reports whether an id or a glob fits the resource, or one that it is a part of.
func (d *draft) isNamedBy(pattern string) bool {
	return slices.ContainsFunc(append([]string{d.ID}, d.Spec.PartOf...), func(id string) bool {
		matches, _ := path.Match(pattern, id)
		return matches
	})
}

// reservedBy is what the unselected resources may be about to take.
func reservedBy(drafts []*draft, values *late.Values) model.Reserved {
	reserved := model.Reserved{Keys: map[object.Key]bool{}}
	for _, d := range list.Filter(drafts, func(d *draft) bool { return !d.isSelected() }) {
		reserved.All = reserved.All || (d.Spec.Chart != nil && !values.SameAsApplied(d.Spec))
		for _, made := range d.Sketch() {
			reserved.Keys[made.Key] = true
		}
	}
	return reserved
}
