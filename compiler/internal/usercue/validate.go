package usercue

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// validate evaluates the package again, with each value that changed in place of the one that it gave.
// It releases the first value, so that two are never held at once, and so it can be called only once.
func (e *evaluation) validate(final *tree.Node) []tree.Diagnostic {
	c := changes{stack: e.stack, replaced: map[ast.Node]bool{}}
	given := ast.NewStruct()
	validated := e.value
	e.value = cue.Value{}
	e.eachValidated(validated, final, func(path tree.Path, v cue.Value, written, final *tree.Node) {
		if change := c.between(path, v, written, final); change != nil {
			for _, name := range slices.Backward(path) {
				change = ast.NewStruct(ast.NewString(name), change)
			}
			given.Elts = append(given.Elts, change.(*ast.StructLit).Elts...)
		}
	})
	if len(given.Elts) > 0 || len(c.replaced) > 0 {
		restore := e.stack.loosen(c.replaced)
		validated = e.stack.build(e.stage, e.params, given.Elts...)
		restore()
	}
	diags := append(c.diags, e.stack.Conflicts(validated, final.At)...)
	e.eachValidated(validated, final, func(path tree.Path, v cue.Value, _, final *tree.Node) {
		diags = append(diags, e.stack.unmet(path, v, final)...)
	})
	return atValues(diags, final)
}

// eachValidated visits each resource, and each other top-level field.
func (e *evaluation) eachValidated(stack cue.Value, final *tree.Node, visit func(path tree.Path, v cue.Value, written, final *tree.Node)) {
	written := map[string]*tree.Node{}
	for _, f := range e.Root.Get("resources").Entries() {
		written[f.Key.Text] = f.Value
	}
	for _, f := range final.Fields {
		if f.Key.Text != "resources" {
			visit(tree.Path{f.Key.Text}, Field(stack, f.Key.Text), e.Root.Get(f.Key.Text), f.Value)
		}
	}
	resources := Field(stack, "resources")
	for _, f := range final.Get("resources").Entries() {
		visit(tree.Path{"resources", f.Key.Text}, Field(resources, f.Key.Text), written[f.Key.Text], f.Value)
	}
}

// unmet finds what evaluation alone does not: a field that the package asks for and the data
// lacks, and a default of Alchemy's that the package refuses.
func (s *loaded) unmet(path tree.Path, v cue.Value, final *tree.Node) []tree.Diagnostic {
	var diags []tree.Diagnostic
	if list := Items(v); list != nil {
		for i := 0; list.Next() && i < len(final.Elements()); i++ {
			diags = append(diags, s.unmet(slices.Concat(path, tree.Path{tree.Index(i)}), list.Value(), final.Items[i])...)
		}
		return diags
	}
	fields := Fields(v)
	for fields != nil && fields.Next() && fields.Selector().LabelType() == cue.StringLabel {
		name, inner, constraint := fields.Selector().Unquoted(), fields.Value(), fields.Selector().ConstraintType()
		at, value := slices.Concat(path, tree.Path{name}), final.Get(name)
		switch resolved, _ := inner.Default(); {
		case value != nil && value.Default && !value.Is(tree.Map):
			// A field that the package forbids is not set by a default.
			if inner.Err() == nil && !resolved.IsConcrete() || constraint != 0 && inner.Err() == nil {
				diags = append(diags, s.refusals(at, inner, value)...)
			}
		case value != nil || constraint == 0 && resolved.IsConcrete():
			diags = append(diags, s.unmet(at, inner, value)...)
		case constraint != cue.OptionalConstraint && inner.Err() == nil || constraint == cue.RequiredConstraint:
			if rule := s.written(inner); rule.IsValid() {
				diags = append(diags, tree.Diagnostic{At: s.Position(rule), Path: path, Message: fmt.Sprintf("the field %q is required", name)})
			}
		}
	}
	return diags
}

// refusals is what a constraint has against a value.
func (s *loaded) refusals(path tree.Path, constraint cue.Value, value *tree.Node) []tree.Diagnostic {
	diags := s.Diagnostics(constraint.Unify(valueContext().BuildExpr(Expression(value))).Validate(), value.At)
	for i := range diags {
		diags[i].Path = path
		if value.Default {
			diags[i].Message = "the default breaks a rule: " + diags[i].Message
		}
	}
	return diags
}

// atValues moves each error from the rule to the value that broke it, and drops those of resources that are not validated.
func atValues(diags []tree.Diagnostic, final *tree.Node) []tree.Diagnostic {
	var placed []tree.Diagnostic
	for _, f := range diags {
		found, depth := final.Reach(f.Path)
		if len(f.Path) > 1 && f.Path[0] == "resources" && depth < 2 {
			continue
		}
		if at := found.Place(); depth > 0 && at != f.At {
			f.At, f.Fix = at, cmp.Or(f.Fix, RuleAt(f.At))
		}
		placed = append(placed, f)
	}
	return placed
}

// valueContext builds the values that are validated. They may be unified with those of any other context.
var valueContext = sync.OnceValue(func() *cue.Context { return cuecontext.New() })
