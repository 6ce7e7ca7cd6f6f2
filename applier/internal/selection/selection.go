// Package selection picks the resources that a run works on. It sends no request.
package selection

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

// Select returns the plan's resources with their records. With --only, all are Unselected but those that it names and those that they follow.
func Select(plan *schema.Plan, recorded *model.Recorded, request model.Request) ([]*model.Resource, error) {
	resources := make([]*model.Resource, len(plan.Resources))
	byID := map[string]*model.Resource{}
	for i := range plan.Resources {
		spec := &plan.Resources[i]
		resources[i] = &model.Resource{ID: spec.ID, Spec: spec, Record: recorded.Resources[spec.ID], Scope: model.Unchanged}
		byID[spec.ID] = resources[i]
		if request.Stored.Unknown[spec.ID] {
			resources[i].Scope = model.Unselected
		}
	}
	if len(request.Only) == 0 {
		return resources, nil
	}
	written := map[string][]string{}
	var made []object.Declared
	for _, r := range resources {
		r.Scope, written[r.ID] = model.Unselected, r.Spec.DependsOn
		made = append(made, r.Sketch()...)
	}
	edges := object.Relate(written, made).Edges
	var choose func(id string)
	choose = func(id string) {
		if r := byID[id]; !r.IsSelected() && !request.Stored.Unknown[id] {
			r.Scope = model.Unchanged
			for _, first := range edges[id] {
				choose(first)
			}
		}
	}
	for _, pattern := range request.Only {
		named := list.Filter(resources, func(r *model.Resource) bool { return isNamedBy(r, pattern) })
		if len(named) == 0 {
			return nil, fmt.Errorf("--only %s: the stack has no such resource; it has: %s", pattern, strings.Join(slices.Sorted(maps.Keys(byID)), ", "))
		}
		for _, r := range named {
			choose(r.ID)
		}
	}
	return resources, nil
}

// isNamedBy reports whether an id or a glob fits the resource, or one that it is a part of.
func isNamedBy(r *model.Resource, pattern string) bool {
	return slices.ContainsFunc(append([]string{r.ID}, r.Spec.PartOf...), func(id string) bool {
		matches, _ := path.Match(pattern, id)
		return matches
	})
}

// Reserved is what the unselected resources may be about to take.
func Reserved(resources []*model.Resource, values *late.Values) model.Reserved {
	reserved := model.Reserved{Keys: map[object.Key]bool{}}
	for _, r := range list.Filter(resources, func(r *model.Resource) bool { return !r.IsSelected() }) {
		reserved.All = reserved.All || (r.Spec.Chart != nil && !values.SameAsApplied(r.Spec))
		for _, made := range r.Sketch() {
			reserved.Keys[made.Key] = true
		}
	}
	return reserved
}
