package usercue

import (
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// ruleSpans holds, by file, the syntax that states a rule and not a value.
type ruleSpans map[string][]ast.Node

// isRule reports whether a position is in a definition, under a pattern, or in a bound.
func (p *Package) isRule(at token.Pos) bool {
	if p.rules == nil {
		p.rules = ruleSpans{}
		for _, file := range p.syntax() {
			ast.Walk(file, func(n ast.Node) bool {
				if statesRule(n) {
					p.rules[file.Filename] = append(p.rules[file.Filename], n)
				}
				return !statesRule(n)
			}, nil)
		}
	}
	return slices.ContainsFunc(p.rules[at.Filename()], func(n ast.Node) bool {
		return n.Pos().Offset() <= at.Offset() && at.Offset() < n.End().Offset()
	})
}

func statesRule(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.Field:
		label := ast.Node(n.Label)
		if alias, ok := label.(*ast.Alias); ok {
			label = alias.Expr
		}
		_, isPattern := label.(*ast.ListLit)
		return isPattern || n.Constraint != token.ILLEGAL || isDefinition(n)
	case *ast.UnaryExpr:
		return !slices.Contains([]token.Token{token.ADD, token.SUB, token.NOT, token.MUL}, n.Op)
	}
	return false
}

func isDefinition(field *ast.Field) bool {
	return strings.HasPrefix(strings.TrimPrefix(labelOf(field), "_"), "#")
}

var typeNames = regexp.MustCompile(`^(string|bytes|bool|number|rune|u?int\d*|float\d*)$`)

// isOnlyData reports whether the package has nothing, outside its params, that another value could break.
func (p *Package) isOnlyData() bool {
	found := false
	look := func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Ident:
			found = found || typeNames.MatchString(n.Name)
		case *ast.BinaryExpr:
			found = found || !slices.Contains([]token.Token{token.AND, token.ADD}, n.Op)
		case *ast.CallExpr, *ast.Ellipsis, *ast.IfClause:
			found = true
		}
		found = found || statesRule(n)
		return !found
	}
	for _, file := range p.syntax() {
		for _, declaration := range file.Decls {
			if field, ok := declaration.(*ast.Field); !ok || labelOf(field) != "params" {
				ast.Walk(declaration, look, nil)
			}
		}
	}
	return !found
}

// badPatterns finds the regular expressions that do not compile. CUE notices one only when it tries a value on it.
func (p *Package) badPatterns() []tree.Diagnostic {
	var diags []tree.Diagnostic
	for _, file := range p.syntax() {
		ast.Walk(file, nil, func(n ast.Node) {
			bound, ok := n.(*ast.UnaryExpr)
			if !ok || bound.Op != token.MAT && bound.Op != token.NMAT {
				return
			}
			if written, ok := bound.X.(*ast.BasicLit); ok {
				text, _ := literal.Unquote(written.Value)
				if _, err := regexp.Compile(text); err != nil {
					diags = append(diags, tree.Diagnostic{At: p.Position(written.Pos()), Message: err.Error()})
				}
			}
		})
	}
	return diags
}
