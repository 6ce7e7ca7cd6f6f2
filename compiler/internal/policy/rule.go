package policy

import (
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/internal/source/suggest"
	"github.com/alchemy/alchemy/schema"
)

// rule is one entry of a package's rules.
type rule struct {
	name, message  string
	at             schema.Position
	isWarning      bool
	match, require cue.Value
	// isByKind is true if match looks at nothing but the kind. kinds remembers which it takes.
	isByKind bool
	kinds    map[string]bool
}

var ruleFields = []string{"match", "require", "message", "severity"}

func readRules(p *usercue.Package, value cue.Value, at schema.Position) (rules []*rule, diags []tree.Diagnostic) {
	all := value.LookupPath(cue.ParsePath("rules"))
	entries, err := all.Fields()
	if err != nil {
		return nil, []tree.Diagnostic{{At: p.Where(all, at), Message: "a policy's package needs a struct called rules", Fix: `write rules: "NAME": {match: {…}, require: {…}, message: "…"}`}}
	}
	for entries.Next() {
		r := &rule{name: entries.Selector().Unquoted(), at: p.Where(entries.Value(), at), kinds: map[string]bool{}}
		if found := r.read(p, entries.Value()); len(found) > 0 {
			diags = append(diags, found...)
		} else {
			rules = append(rules, r)
		}
	}
	return rules, diags
}

func (r *rule) read(p *usercue.Package, v cue.Value) (diags []tree.Diagnostic) {
	fail := func(at cue.Value, message, fix string, path ...string) {
		diags = append(diags, tree.Diagnostic{At: p.Where(at, r.at), Path: append(tree.Path{"rules", r.name}, path...), Message: message, Fix: fix})
	}
	r.match = cuecontext.New().CompileString("{}")
	fields, err := v.Fields()
	for err == nil && fields.Next() {
		name, value := fields.Selector().Unquoted(), fields.Value()
		text, notText := value.String()
		// A struct with a condition in it is undecided until it meets an object.
		isStruct := value.IncompleteKind()&cue.StructKind != 0 || value.IncompleteKind() == cue.BottomKind
		switch {
		case name == "match" && isStruct:
			r.match = value
		case name == "require" && isStruct:
			r.require = value
		case name == "message" && notText == nil:
			r.message = text
		case name == "severity" && (text == "error" || text == "warning"):
			r.isWarning = text == "warning"
		case name == "severity":
			fail(value, `must be "error" or "warning"`, "", name)
		case name == "message":
			fail(value, "must be text", "", name)
		case slices.Contains(ruleFields, name):
			fail(value, "must be a struct, shaped like an object", "", name)
		default:
			fail(value, "unknown field", suggest.Hint(name, ruleFields, "fields here"), name)
		}
	}
	if len(diags) == 0 && !r.require.Exists() {
		fail(v, `the field "require" is required`, "")
	}
	r.isByKind = namesOnlyKind(r.match)
	return diags
}

func namesOnlyKind(match cue.Value) bool {
	fields, err := match.Fields(cue.Optional(true), cue.Patterns(true))
	if err != nil || match.Kind() != cue.StructKind || match.Err() != nil {
		return false
	}
	for fields.Next() {
		if fields.Selector().String() != "kind" {
			return false
		}
	}
	return true
}

// mayChoose keeps most objects out of CUE: those whose kind alone rules them out.
func (r *rule) mayChoose(kind string) bool {
	takes, isKnown := r.kinds[kind]
	if !isKnown {
		takes = r.match.FillPath(cue.ParsePath("kind"), kind).Validate() == nil
		r.kinds[kind] = takes
	}
	return takes
}

// openStructs keeps a definition from closing a part of a rule, since a match that is closed would
// choose nothing, and say nothing. What close() is given stays closed.
func openStructs(file *ast.File) {
	closed := map[ast.Node]bool{}
	isField := func(declaration ast.Decl) bool {
		field, ok := declaration.(*ast.Field)
		if ok {
			name, isIdent, _ := ast.LabelName(field.Label)
			return !isIdent || !strings.HasPrefix(name, "#") && !strings.HasPrefix(name, "_")
		}
		return false
	}
	ast.Walk(file, func(n ast.Node) bool {
		if call, ok := n.(*ast.CallExpr); ok && len(call.Args) == 1 {
			closed[call.Args[0]] = true
		}
		return true
	}, func(n ast.Node) {
		if fields, ok := n.(*ast.StructLit); ok && !closed[n] && (len(fields.Elts) == 0 || slices.ContainsFunc(fields.Elts, isField)) {
			fields.Elts = append(fields.Elts, &ast.Ellipsis{})
		}
	})
}
