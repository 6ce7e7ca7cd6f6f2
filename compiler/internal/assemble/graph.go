package assemble

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/suggest"
	"github.com/alchemy/alchemy/schema"
)

// order finds the enabled resources and their written edges. It puts each
// after those that it depends on, and otherwise in the order of their ids.
func (c *compilation) order() []*resource {
	c.resources, c.disabled = map[string]*resource{}, map[string]bool{}
	for _, e := range c.kinds.Resources {
		if c.Values.Early(e.Spec.Get("enabled")).False() {
			c.disabled[e.ID.Text] = true
		} else {
			c.resources[e.ID.Text] = newResource(c, e)
		}
	}
	c.ids = slices.Sorted(maps.Keys(c.resources))
	c.findMutualGroups()
	var ordered, visiting []*resource
	seen := map[*resource]bool{}
	var visit func(r *resource)
	visit = func(r *resource) {
		seen[r], visiting = true, append(visiting, r)
		edges := r.edges()
		r.plan.DependsOn = slices.Sorted(maps.Keys(edges))
		for _, id := range r.plan.DependsOn {
			if first := c.resources[id]; !seen[first] {
				visit(first)
			} else if first.rank == 0 {
				r.report.Add(edges[id], describeCycle(visiting[slices.Index(visiting, first):]), cycleFix(r, first))
			}
		}
		ordered, visiting = append(ordered, r), visiting[:len(visiting)-1]
		r.rank = len(ordered)
	}
	for _, id := range c.ids {
		if r := c.resources[id]; !seen[r] {
			visit(r)
		}
	}
	return ordered
}

// edges maps each resource that r must follow to a value that says so.
func (r *resource) edges() map[string]*tree.Node {
	edges := r.referred()
	for _, id := range r.Values.Early(r.spec.Get("dependsOn")).Elements() {
		if r.resources[id.Text] != nil {
			edges[id.Text] = id
		}
	}
	return edges
}

// referred is the edges that references make.
func (r *resource) referred() map[string]*tree.Node {
	edges := map[string]*tree.Node{}
	followed := map[*tree.Node]bool{}
	var follow func(from *resource, value *tree.Node)
	follow = func(from *resource, value *tree.Node) {
		r.eachReference(value, func(scalar *tree.Node, p reference.Piece) {
			if !from.isMutual(p) {
				edges[p.Source] = cmp.Or(edges[p.Source], scalar)
				return
			}
			// The output is worked out from the other workload's fields, so what those need comes first.
			to := r.resources[p.Source]
			for _, f := range to.earlyFields(p.Output) {
				if !followed[f.Value] {
					followed[f.Value] = true
					follow(to, f.Value)
				}
			}
		})
	}
	follow(r, r.referring)
	return edges
}

// eachReference visits the references under a value that name an enabled resource.
func (c *compilation) eachReference(value *tree.Node, visit func(scalar *tree.Node, p reference.Piece)) {
	value.Each(func(scalar *tree.Node) {
		for _, p := range reference.Split(scalar.Text) {
			if p.IsOutput() && c.resources[p.Source] != nil {
				visit(scalar, p)
			}
		}
	})
}

// checkDependsOn reports the ids that name no resource.
func (r *resource) checkDependsOn() {
	for _, id := range r.spec.Get("dependsOn").Elements() {
		switch {
		case id.Broken || r.disabled[id.Text]:
		case r.resources[id.Text] == nil:
			r.report.Add(id, fmt.Sprintf("unknown resource %q", id.Text), suggest.Hint(id.Text, r.ids, "resources"))
		case !slices.Contains(r.plan.DependsOn, id.Text):
			r.report.Add(id, "dependsOn takes ids and params, not another resource's output", "write the id itself")
		}
	}
}

func describeCycle(cycle []*resource) string {
	var ids []string
	for _, r := range cycle {
		ids = append(ids, r.plan.ID)
	}
	return tree.Cycle(ids)
}

func cycleFix(from, to *resource) string {
	if from == to {
		return "a resource cannot refer to itself: write the value out, or make it a param"
	}
	return "remove one of these edges: write the value out, or make it a param"
}

// markedWhileDisabled finds the resources that the plan leaves out, and that have a field such as retain set all the same.
func (c *compilation) markedWhileDisabled(field string) *schema.Retained {
	var disabled []tree.Field
	for _, e := range c.kinds.Resources {
		if c.disabled[e.ID.Text] {
			disabled = append(disabled, tree.Field{Key: e.ID, Value: e.Spec})
		}
	}
	return c.Marked(disabled, field)
}
