package usercue

import (
	"reflect"
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/ast/astutil"
	"cuelang.org/go/cue/token"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// changes collects where the final data differs from what the package gave.
type changes struct {
	stack *loaded
	// replaced holds the syntax of the values that give way: true where the field is removed.
	replaced map[ast.Node]bool
	diags    []tree.Diagnostic
}

// between returns the part of final that differs from written, which was exported from v, or nil.
func (c *changes) between(path tree.Path, v cue.Value, written, final *tree.Node) ast.Expr {
	if final != nil && final.Default || final.Is(tree.Null) && !written.Is(tree.Null) {
		final = nil
	}
	switch {
	case written == final:
		return nil
	case written.Is(tree.Map) && final.Is(tree.Map):
		change := ast.NewStruct()
		for _, name := range slices.Compact(slices.Sorted(slices.Values(append(written.Keys(), final.Keys()...)))) {
			inner := Field(v, name)
			if value := c.between(slices.Concat(path, tree.Path{name}), inner, written.Get(name), final.Get(name)); value != nil {
				change.Elts = append(change.Elts, &ast.Field{Label: ast.NewString(name), Value: value})
			}
		}
		if len(change.Elts) == 0 {
			return nil
		}
		return change
	case written == nil:
		return Expression(final)
	case final != nil && reflect.DeepEqual(tree.Plain(written, tree.AsWritten), tree.Plain(final, tree.AsWritten)):
		return nil
	}
	return c.replace(path, v, final)
}

// replace has the values of v give way to final, which is nil for a field that is removed.
func (c *changes) replace(path tree.Path, v cue.Value, final *tree.Node) ast.Expr {
	var constraints []cue.Value
	inSyntax := true
	for _, part := range conjuncts(v) {
		switch syntax := part.Source(); {
		case !isValue(part):
			constraints = append(constraints, part)
		case syntax == nil || !c.stack.isOwn(syntax.Pos()):
			inSyntax = false
		default:
			if field, ok := syntax.(*ast.Field); ok {
				syntax = field.Value
			}
			c.replaced[syntax] = c.replaced[syntax] || final == nil
		}
	}
	if final == nil {
		return nil
	}
	if inSyntax {
		return Expression(final)
	}
	// A value that was decoded from text cannot be taken out, so its field's constraints are tried by themselves.
	for _, constraint := range constraints {
		c.diags = append(c.diags, c.stack.refusals(path, constraint, final)...)
	}
	return nil
}

// conjuncts takes a field apart into all that is said of it.
func conjuncts(v cue.Value) []cue.Value {
	op, parts := v.Expr()
	if op != cue.AndOp {
		return []cue.Value{v}
	}
	var all []cue.Value
	for _, part := range parts {
		all = append(all, conjuncts(part)...)
	}
	return all
}

// isValue tells a value, which a stage replaces, from a constraint, which holds. A param is a value whatever its type allows.
func isValue(v cue.Value) bool {
	if _, path := v.ReferencePath(); len(path.Selectors()) > 1 && path.Selectors()[0].String() == "params" {
		return true
	}
	switch v.Kind() {
	case cue.BottomKind:
		return false
	case cue.ListKind:
		return !v.Allows(cue.AnyIndex) && v.Validate(cue.Concrete(true)) == nil
	case cue.StructKind:
		fields, err := v.Fields()
		return err == nil && fields.Next() && v.Validate(cue.Concrete(true)) == nil
	}
	return true
}

// loosen turns each replaced value into a default, since other fields may share it, and makes a removed field optional.
func (s *loaded) loosen(replaced map[ast.Node]bool) (restore func()) {
	originals, optional := map[ast.Node]ast.Node{}, map[*ast.Field]token.Token{}
	s.rewrite(func(c astutil.Cursor) {
		isRemoved, ok := replaced[c.Node()]
		value, isExpr := c.Node().(ast.Expr)
		if !ok || !isExpr {
			return
		}
		loose := &ast.ParenExpr{X: ast.NewBinExpr(token.OR, &ast.UnaryExpr{Op: token.MUL, X: value}, ast.NewIdent("_"))}
		originals[loose] = value
		c.Replace(loose)
		for ; isRemoved && c != nil; c = c.Parent() {
			if field, ok := c.Node().(*ast.Field); ok {
				if field.Constraint == token.ILLEGAL && !statesRule(field) {
					optional[field], field.Constraint = field.Constraint, token.OPTION
				}
				break
			}
		}
	})
	return func() {
		for field, constraint := range optional {
			field.Constraint = constraint
		}
		s.rewrite(func(c astutil.Cursor) {
			if original := originals[c.Node()]; original != nil {
				c.Replace(original)
			}
		})
	}
}

func (s *loaded) rewrite(visit func(astutil.Cursor)) {
	for _, file := range s.syntax() {
		astutil.Apply(file, nil, func(c astutil.Cursor) bool {
			visit(c)
			return true
		})
	}
}

// isOwn reports whether a position is in one of the files that were loaded.
func (s *loaded) isOwn(at token.Pos) bool {
	return slices.ContainsFunc(s.syntax(), func(file *ast.File) bool { return file.Filename == at.Filename() })
}
