package reference

import (
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// filling is the params while their own references are filled in, in whatever order they need each other.
type filling struct {
	report *tree.Report
	// filled maps a value as written to its result, or to nil while that is being worked out.
	filled map[*tree.Node]*tree.Node
	// depth is how many params are waiting for the one being worked out.
	depth int
}

// longestChain keeps the recursion far from the end of the Go stack.
const longestChain = 10_000

// ResolveParams fills in the references of params, which may use each other. The values in literal are only data.
func (s Scope) ResolveParams(params *tree.Node, literal []*tree.Node, report *tree.Report) *tree.Node {
	params = s.checkKeys(params, report)
	s.Params, s.filling = params, &filling{report: report, filled: map[*tree.Node]*tree.Node{}}
	for _, value := range literal {
		value.Each(func(scalar *tree.Node) { s.filling.filled[scalar] = scalar })
	}
	return s.fill(params)
}

func (s Scope) fill(n *tree.Node) *tree.Node {
	return n.Rewrite(func(scalar *tree.Node) *tree.Node {
		filled, isStarted := s.filling.filled[scalar]
		switch {
		case !strings.Contains(scalar.Text, "${"):
			return scalar
		case !isStarted && s.filling.depth == longestChain:
			filled = s.filling.report.Add(scalar, fmt.Sprintf("a chain of params that use each other is past the limit of %d", longestChain), "")
		case !isStarted:
			s.filling.filled[scalar] = nil
			s.filling.depth++
			filled = s.resolveScalar(scalar, s.filling.report)
			s.filling.depth--
		case filled == nil:
			filled = s.filling.report.Add(scalar, "a cycle: this param needs its own value", "write one of the values out")
		}
		s.filling.filled[scalar] = filled
		return filled
	})
}

// param is the value that ${params.…} names, or nil.
func (s Scope) param(p Piece) *tree.Node {
	value, isFilled := s.Params, s.filling == nil
	for name := range strings.SplitSeq(p.Output, ".") {
		// A param may be a reference to a map.
		if !isFilled && value.Is(tree.String) {
			value, isFilled = s.fill(value), true
		}
		if value.Is(tree.Invalid) {
			return value
		}
		value = value.Get(name)
	}
	if value == nil || isFilled {
		return value
	}
	return s.fill(value)
}

// unknownParam says which step of ${params.a.b} leads nowhere.
func (s Scope) unknownParam(p Piece) *Miss {
	steps := strings.Split(p.Output, ".")
	found, depth := s.Params.Reach(steps)
	if depth == 0 {
		return Unknown(p, "param", steps[0], s.Params.Keys())
	}
	return Unknown(p, "key", steps[depth], found.Value.Keys())
}
