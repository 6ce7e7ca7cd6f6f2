package usercue

import (
	"fmt"
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/ast/astutil"
	"cuelang.org/go/cue/cuecontext"
	cuejson "cuelang.org/go/encoding/json"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// evaluation is the stack for one stage and its params.
type evaluation struct {
	// Root is nil if nothing could be read.
	Root        *tree.Node
	Diagnostics []tree.Diagnostic

	stack  *loaded
	stage  string
	params *tree.Node
	value  cue.Value
}

// evaluate unifies the stage and the overridden params into the stack, and exports it.
func (s *loaded) evaluate(stage string, params *tree.Node) *evaluation {
	e := &evaluation{stack: s, stage: stage, params: params, value: s.build(stage, params)}
	e.Root, e.Diagnostics = s.export(e.value, params)
	if s.isOnlyData() {
		// validate will not need the value, which is large.
		e.value = cue.Value{}
	}
	return e
}

// evaluateSettings is evaluate for a caller with no use for the resources. If
// the stack does not compile with them, they are cut out of it for good.
func (s *loaded) evaluateSettings(stage string, params *tree.Node) *evaluation {
	if e := s.evaluate(stage, params); e.Root != nil {
		return e
	}
	for _, file := range s.instance.Files {
		astutil.Apply(file, func(c astutil.Cursor) bool {
			if field, ok := c.Node().(*ast.Field); ok && labelOf(field) == "resources" {
				field.Value = ast.NewStruct()
			}
			return true
		}, nil)
	}
	// This drops the imports that only the resources used. Any other error shows below.
	_ = astutil.SanitizeFiles(s.instance.Files)
	s.instance.Err, s.instance.ResolutionErr = nil, nil
	return s.evaluate(stage, params)
}

func (s *loaded) build(stage string, params *tree.Node, more ...ast.Decl) cue.Value {
	s.given.Decls = []ast.Decl{&ast.Field{Label: ast.NewIdent("stack"), Value: ast.NewStruct("stage", ast.NewString(stage))}}
	if name := s.instance.PkgName; name != "" && name != "_" {
		s.given.Decls = slices.Insert(s.given.Decls, 0, ast.Decl(&ast.Package{Name: ast.NewIdent(name)}))
	}
	if params != nil {
		s.given.Decls = append(s.given.Decls, &ast.Field{Label: ast.NewIdent("params"), Value: Expression(params)})
	}
	s.given.Decls = append(s.given.Decls, more...)
	return cuecontext.New().BuildInstance(s.instance)
}

// Expression writes a value in CUE, less Alchemy's defaults. A late value may be anything.
// A number keeps its spelling where that is JSON's too.
func Expression(n *tree.Node) ast.Expr {
	switch n.Kind {
	case tree.Map:
		value := ast.NewStruct()
		for _, f := range n.Fields {
			if !f.Value.Default {
				value.Elts = append(value.Elts, &ast.Field{Label: ast.NewString(f.Key.Text), Value: Expression(f.Value)})
			}
		}
		return value
	case tree.List:
		value := ast.NewList()
		for _, item := range n.Items {
			value.Elts = append(value.Elts, Expression(item))
		}
		return value
	case tree.String:
		if n.Parts != nil {
			return ast.NewIdent("_")
		}
		return ast.NewString(n.Text)
	case tree.Null:
		return ast.NewNull()
	}
	value, err := cuejson.Extract("", []byte(n.Text))
	if err != nil {
		value, _ = cuejson.Extract("", fmt.Append(nil, n.Scalar))
	}
	return value
}

func (s *loaded) export(v cue.Value, params *tree.Node) (*tree.Node, []tree.Diagnostic) {
	e := exporter{Package: s.Package, overridden: params, shared: map[cue.Value]*tree.Node{}}
	start := schema.Position{File: s.relative(s.instance.BuildFiles[0].Filename), Line: 1, Column: 1}
	root := e.value(v, start)
	if len(e.Builder.Diagnostics) == 0 && v.Err() != nil {
		// The error is in a hidden field or a definition.
		e.Builder.Diagnostics = s.Diagnostics(v.Err(), start)
	}
	if e.Stopped || root.Is(tree.Invalid) {
		return nil, e.Builder.Diagnostics
	}
	return root, e.Builder.Diagnostics
}
