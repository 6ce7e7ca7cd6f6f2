package cuestack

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

// Evaluate unifies the stage and the overridden params into the stack, and
// exports it. The tree is nil if nothing could be read.
func (s *Stack) Evaluate(stage string, params *tree.Node) (*tree.Node, []tree.Fault) {
	return s.export(s.build(stage, params), params)
}

// EvaluateSettings is Evaluate for a caller with no use for the resources. If
// the stack does not compile with them, they are cut out of it for good.
func (s *Stack) EvaluateSettings(stage string, params *tree.Node) (*tree.Node, []tree.Fault) {
	if root, faults := s.Evaluate(stage, params); root != nil {
		return root, faults
	}
	for _, file := range s.instance.Files {
		astutil.Apply(file, func(c astutil.Cursor) bool {
			if field, ok := c.Node().(*ast.Field); ok && labelOf(field) == "resources" {
				field.Value = ast.NewStruct()
			}
			return true
		}, nil)
	}
	// This drops the imports that only the resources used. Any other fault shows below.
	_ = astutil.SanitizeFiles(s.instance.Files)
	s.instance.Err, s.instance.ResolutionErr = nil, nil
	return s.Evaluate(stage, params)
}

func (s *Stack) build(stage string, params *tree.Node) cue.Value {
	s.given.Decls = []ast.Decl{&ast.Field{Label: ast.NewIdent("stack"), Value: ast.NewStruct("stage", ast.NewString(stage))}}
	if name := s.instance.PkgName; name != "" && name != "_" {
		s.given.Decls = slices.Insert(s.given.Decls, 0, ast.Decl(&ast.Package{Name: ast.NewIdent(name)}))
	}
	if params != nil {
		s.given.Decls = append(s.given.Decls, &ast.Field{Label: ast.NewIdent("params"), Value: expression(params)})
	}
	return cuecontext.New().BuildInstance(s.instance)
}

// expression writes a value in CUE. A number keeps its spelling where that is JSON's too.
func expression(n *tree.Node) ast.Expr {
	switch n.Kind {
	case tree.Map:
		value := ast.NewStruct()
		for _, f := range n.Fields {
			value.Elts = append(value.Elts, &ast.Field{Label: ast.NewString(f.Key.Text), Value: expression(f.Value)})
		}
		return value
	case tree.List:
		value := ast.NewList()
		for _, item := range n.Items {
			value.Elts = append(value.Elts, expression(item))
		}
		return value
	case tree.String:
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

func (s *Stack) export(v cue.Value, params *tree.Node) (*tree.Node, []tree.Fault) {
	e := exporter{Stack: s, overridden: params, shared: map[cue.Value]*tree.Node{}}
	start := schema.Position{File: s.relative(s.instance.BuildFiles[0].Filename), Line: 1, Column: 1}
	root := e.value(v, start)
	if len(e.Faults) == 0 && v.Err() != nil {
		// The fault is in a hidden field or a definition.
		e.Faults = s.faults(v.Err(), start)
	}
	if e.Stopped || root.Is(tree.Invalid) {
		return nil, e.Faults
	}
	return root, e.Faults
}
