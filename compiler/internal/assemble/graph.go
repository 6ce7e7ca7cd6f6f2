package assemble

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// order finds the enabled resources and their written edges. It puts each
// after those that it depends on, and otherwise in the order of their ids.
func (c *compilation) order() []*resource {
	c.resources, c.disabled = map[string]*resource{}, map[string]bool{}
	for _, f := range c.Root.Get("resources").Entries() {
		if enabled := c.early(f.Value.Get("enabled")); enabled.Is(tree.Bool) && !enabled.True() {
			c.disabled[f.Key.Text] = true
		} else {
			c.resources[f.Key.Text] = newResource(c, f)
		}
	}
	c.ids = slices.Sorted(maps.Keys(c.resources))
	c.findCircles()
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
			} else if first.place == 0 {
				r.report.Add(edges[id], "a cycle: "+spell(visiting[slices.Index(visiting, first):]), cycleFix(r, first))
			}
		}
		ordered, visiting = append(ordered, r), visiting[:len(visiting)-1]
		r.place = len(ordered)
	}
	for _, id := range c.ids {
		if r := c.resources[id]; !seen[r] {
			visit(r)
		}
	}
	return ordered
}

// early fills in a field that is needed before any resource is compiled. Its faults are reported later.
func (c *compilation) early(n *tree.Node) *tree.Node {
	if n == nil {
		return nil
	}
	return c.Values.OnTrial().Resolve(n, new(tree.Report))
}

// edges maps each resource that r must follow to a value that says so.
func (r *resource) edges() map[string]*tree.Node {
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
	follow(r, r.written)
	for _, id := range r.early(r.spec.Get("dependsOn")).Elements() {
		if r.resources[id.Text] != nil {
			edges[id.Text] = id
		}
	}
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
			r.report.Add(id, fmt.Sprintf("unknown resource %q", id.Text), tree.Suggest(id.Text, r.ids, "resources"))
		case !slices.Contains(r.plan.DependsOn, id.Text):
			r.report.Add(id, "dependsOn takes ids and params, not another resource's output", "write the id itself")
		}
	}
}

func spell(cycle []*resource) string {
	var ids []string
	for _, r := range cycle {
		ids = append(ids, r.plan.ID)
	}
	return strings.Join(append(ids, ids[0]), " -> ")
}

func cycleFix(from, to *resource) string {
	if from == to {
		return "a resource cannot refer to itself: write the value out, or make it a param"
	}
	return "remove one of these edges: write the value out, or make it a param"
}

// retainedWhileDisabled finds the resources that the plan leaves out, and whose objects must stay all the same.
func (c *compilation) retainedWhileDisabled() *schema.Retained {
	var ids []string
	for _, f := range c.Root.Get("resources").Entries() {
		if !c.disabled[f.Key.Text] {
			continue
		}
		if retain := c.early(f.Value.Get("retain")); retain.Is(tree.Bool) && retain.True() {
			ids = append(ids, f.Key.Text)
		}
	}
	if ids == nil {
		return nil
	}
	slices.Sort(ids)
	return &schema.Retained{IDs: ids}
}
