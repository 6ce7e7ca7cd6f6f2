package assemble

import (
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/builtin"
	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// findMutualGroups groups the workloads that use each other's early outputs, directly or not. Within a group, such references order nothing.
// It is Tarjan's search for strongly connected components.
func (c *compilation) findMutualGroups() {
	var open []*resource
	reached := map[*resource]int{}
	var visit func(r *resource) int
	visit = func(r *resource) int {
		start := len(open)
		open, reached[r] = append(open, r), len(reached)+1
		lowest := reached[r]
		c.eachReference(r.referring, func(_ *tree.Node, p reference.Piece) {
			switch to := c.resources[p.Source]; {
			case !to.isEarly(p.Output):
			case reached[to] == 0:
				lowest = min(lowest, visit(to))
			case to.mutualGroup == nil:
				lowest = min(lowest, reached[to])
			}
		})
		if lowest == reached[r] {
			for _, member := range open[start:] {
				member.mutualGroup = r
			}
			open = open[:start]
		}
		return lowest
	}
	for _, id := range c.ids {
		if r := c.resources[id]; reached[r] == 0 {
			visit(r)
		}
	}
}

// isMutual reports whether one of r's references is to an early output within its own group.
func (r *resource) isMutual(p reference.Piece) bool {
	to := r.resources[p.Source]
	return to.mutualGroup == r.mutualGroup && to.isEarly(p.Output)
}

// isEarly reports whether an output can be worked out from the resource's fields alone.
func (r *resource) isEarly(output string) bool { return len(r.earlyNames(output)) > 0 }

func (r *resource) earlyNames(output string) []string {
	names := builtin.EarlyFields(r.kind, output, r.written, r.Values.Early(r.written.Get("serviceType")))
	// An image may be made of late values.
	if slices.Contains(names, "image") && r.Values.Early(r.written.Get("image")).Broken {
		return nil
	}
	return names
}

// earlyFields are those that an early output is made from, as written.
func (r *resource) earlyFields(output string) []tree.Field {
	names := r.earlyNames(output)
	return slices.DeleteFunc(slices.Clone(r.written.Fields), func(f tree.Field) bool { return !slices.Contains(names, f.Key.Text) })
}
