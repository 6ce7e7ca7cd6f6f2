package usercue

import (
	"path/filepath"
	"slices"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// loaded is a stack's package, in a worker.
type loaded struct {
	*Package
	// given is the file through which the stage and the params are unified in.
	given *ast.File
}

func loadStack(a Address) (*loaded, []tree.Diagnostic) {
	p, diags := a.load(loosenStack)
	if len(diags) > 0 {
		return nil, diags
	}
	s := &loaded{Package: p, given: &ast.File{Filename: filepath.Join(p.schemaDir, "given.cue")}}
	s.instance.Files = append(s.instance.Files, s.given)
	return s, nil
}

// loosenStack loosens #Stack. Each resource is validated later, by itself and with its stage, which is quicker and gives better errors.
func loosenStack(p *Package, file *ast.File) {
	if filepath.Dir(file.Filename) != p.schemaDir {
		ast.Walk(file, allowRef, nil)
		return
	}
	for _, declaration := range file.Decls {
		if field, ok := declaration.(*ast.Field); ok && labelOf(field) == "#Stack" {
			field.Value, _ = parser.ParseExpr(file.Filename, "{#Refs, resources?: [string]: {...}, ...}")
		}
	}
}

// allowRef lets the user's own definitions of resources, which are closed, take the ref that #Stack adds.
func allowRef(n ast.Node) bool {
	definition, ok := n.(*ast.Field)
	if !ok || !isDefinition(definition) {
		return true
	}
	ast.Walk(definition.Value, nil, func(n ast.Node) {
		if fields, ok := n.(*ast.StructLit); ok && slices.ContainsFunc(fields.Elts, isKind) {
			// A quoted label hides no name of the user's.
			fields.Elts = append(fields.Elts, &ast.Field{Label: ast.NewString("ref"), Constraint: token.OPTION, Value: ast.NewIdent("_")})
		}
	})
	return false
}

// isKind recognises a kind field that may be a resource's.
func isKind(declaration ast.Decl) bool {
	field, ok := declaration.(*ast.Field)
	return ok && labelOf(field) == "kind"
}

func labelOf(field *ast.Field) string {
	name, _, _ := ast.LabelName(field.Label)
	return name
}
