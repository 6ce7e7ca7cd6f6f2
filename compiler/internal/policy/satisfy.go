package policy

import (
	"slices"

	"cuelang.org/go/cue"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/schema"
)

// data is an object, as a tree and in CUE, where a late value is _.
type data struct {
	*usercue.Package
	root  *tree.Node
	value cue.Value
}

// against says why the object does not satisfy a constraint as it stands, with an entry for each field.
func (d data) against(constraint cue.Value) []tree.Diagnostic {
	unified := constraint.Unify(d.value)
	diags := d.Conflicts(unified, schema.Position{})
	for i, f := range diags {
		// CUE's path starts with the rule's own.
		diags[i].Path = f.Path[min(len(constraint.Path().Selectors()), len(f.Path)):]
	}
	if len(diags) == 0 {
		diags = d.lacking(nil, unified, d.root)
	}
	return diags
}

// lacking finds what unification hides: a field that the rule would fill in, and a check that it could not finish.
func (d data) lacking(path tree.Path, v cue.Value, n *tree.Node) (diags []tree.Diagnostic) {
	if n != nil && n.Parts != nil {
		return nil
	}
	if n != nil && v.Kind() == cue.BottomKind || hasDefault(v) {
		// Expr leaves out a default that another alternative covers.
		if op, alternatives := v.Eval().Expr(); op == cue.OrOp || hasDefault(v) && op == cue.NoOp && len(alternatives) == 1 && !hasDefault(alternatives[0]) {
			return d.lackingInAll(path, alternatives, n)
		}
	}
	child := func(step string, inner cue.Value, value *tree.Node) {
		diags = append(diags, d.lacking(append(slices.Clip(path), step), inner, value)...)
	}
	if list := usercue.Items(v); list != nil && n.Is(tree.List) {
		for i := 0; list.Next() && i < len(n.Items); i++ {
			child(tree.Index(i), list.Value(), n.Items[i])
		}
	} else if fields := usercue.Fields(v); fields != nil && (n == nil || n.Is(tree.Map)) {
		for fields.Next() {
			if selector := fields.Selector(); selector.LabelType() == cue.StringLabel && selector.ConstraintType() != cue.OptionalConstraint {
				child(selector.Unquoted(), fields.Value(), n.Get(selector.Unquoted()))
			}
		}
	}
	switch {
	case len(diags) > 0:
	case n == nil:
		diags = []tree.Diagnostic{{Path: path, Message: "is missing"}}
	case v.Err() != nil && !holdsLate(n):
		for _, f := range d.Diagnostics(v.Err(), schema.Position{}) {
			diags = append(diags, tree.Diagnostic{Path: path, Message: f.Message})
		}
	}
	return diags
}

func hasDefault(v cue.Value) bool {
	_, isMarked := v.Default()
	return isMarked
}

// lackingInAll is nothing if one of the alternatives is satisfied, and otherwise what the first lacks.
func (d data) lackingInAll(path tree.Path, alternatives []cue.Value, n *tree.Node) (first []tree.Diagnostic) {
	for _, alternative := range alternatives {
		diags := d.lacking(path, alternative, n)
		if len(diags) == 0 {
			return nil
		}
		if first == nil {
			first = diags
		}
	}
	return first
}

func holdsLate(n *tree.Node) (found bool) {
	n.Each(func(scalar *tree.Node) { found = found || scalar.Parts != nil })
	return found
}
