package docs

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"github.com/alchemy/alchemy/schema"
)

type section struct{ definition, title string }

// sections are the definitions that have a heading. The fields of any other are listed under the field that uses it.
var sections = []section{
	{"#Settings", "Top level"}, {"#Stage", "Stage"}, {"#Included", "Included file"},
	{"#Common", "Every resource"}, {"#Workload", "Deployment and Job"}, {"#Deployment", "Deployment"}, {"#Job", "Job"},
	{"#HelmChart", "HelmChart"}, {"#Manifest", "Manifest"}, {"#ManifestSet", "ManifestSet"}, {"#Existing", "Existing"}, {"#OtherStack", "Stack"},
	{"#Connection", "Connection"}, {"#HealthRule", "HealthRule"}, {"#IgnoreRule", "IgnoreRule"},
	{"#Patch", "Patch"}, {"#PatchTarget", "Target"}, {"#Probe", "Probe"},
}

// typeNames are the types that read better by name. The intro of the page covers those with no name.
var typeNames = map[string]string{"#Label": "DNS label", "#Text": "string", "#Ref": "", "#OwnRefs": "", "_": "any"}

var inherited = map[string]string{"id": "the id", "namespace": "the stack's", "cluster": "the stack's"}

func TestDocsStackFile(t *testing.T) {
	p := stackPage{t: t, definitions: map[string]*ast.Field{}}
	names, _ := fs.Glob(schema.Files, "*.cue")
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "written.cue" }) {
		text, _ := fs.ReadFile(schema.Files, name)
		file, err := parser.ParseFile(name, text, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range fieldsOf(file.Decls) {
			p.definitions[nameOf(f)] = f
		}
	}
	for _, kind := range p.fields("#Kinds") {
		if !slices.Contains(sections, section{kind.Value.(*ast.Ident).Name, nameOf(kind)}) {
			t.Errorf("the kind %s has no section", nameOf(kind))
		}
	}
	var page string
	for _, s := range sections {
		page += fmt.Sprintf("\n## %s\n\n%s\n", s.title, comment(p.definitions[s.definition]))
		page += Header("field", "type", "default", "description") + p.rows("", p.fields(s.definition)) + p.outputs(s.title)
	}
	CheckPage(t, "../../../docs/reference/stack-file.md", page)
}

// stackPage reads the schema's syntax, since evaluating it would mix the shared fields into every kind.
type stackPage struct {
	t           *testing.T
	definitions map[string]*ast.Field
}

func (p stackPage) fields(definition string) []*ast.Field {
	return fieldsOf(p.definitions[definition].Value.(*ast.StructLit).Elts)
}

func (p stackPage) rows(prefix string, fields []*ast.Field) (rows string) {
	for _, f := range fields {
		if nameOf(f) == "kind" && f.Constraint == token.ILLEGAL {
			continue // the heading gives it
		}
		name, mark := prefix+nameOf(f), ""
		description, byDefault, _ := strings.Cut(comment(f), " Default: ")
		if description == "" || strings.HasPrefix(description, "Default:") {
			p.t.Errorf("%s: %s needs a comment", f.Pos(), name)
		}
		for _, attribute := range f.Attrs {
			switch key, value := attribute.Split(); {
			case key == "default":
				byDefault = "`" + strings.Trim(value, `"`) + "`"
			case key == "from":
				byDefault = inherited[value]
			case key == "late" && value != "none":
				mark = "†"
			}
		}
		if f.Constraint == token.NOT {
			byDefault = "required"
		}
		var nested string
		types := p.describe(f.Value, name, &nested)
		rows += Row("`"+name+"`"+mark, types, strings.TrimSuffix(byDefault, "."), description) + nested
	}
	return rows
}

// describe names the type of the field at path, and adds the rows of the fields within it to nested.
func (p stackPage) describe(e ast.Expr, path string, nested *string) string {
	switch e := e.(type) {
	case *ast.BinaryExpr:
		left := p.describe(e.X, path, nested)
		if e.Op == token.AND {
			return left // the right is a bound on it
		}
		right := p.describe(e.Y, path, nested)
		if left == "" || right == "" || left == right {
			return cmp.Or(left, right)
		}
		return left + " or " + right
	case *ast.UnaryExpr: // a pattern
		return "string"
	case *ast.BasicLit:
		if e.Kind == token.NULL {
			return ""
		}
		return "`" + strings.Trim(e.Value, `"`) + "`"
	case *ast.ListLit:
		if item := e.Elts[0].(*ast.Ellipsis).Type; item != nil {
			return "list of " + grouped(p.describe(item, path+"[]", nested))
		}
		return "list"
	case *ast.StructLit:
		return p.describeStruct(fieldsOf(e.Elts), path, nested)
	case *ast.Ident:
		if name, isNamed := typeNames[e.Name]; isNamed {
			return name
		}
		if i := slices.IndexFunc(sections, func(s section) bool { return s.definition == e.Name }); i >= 0 {
			return fmt.Sprintf("[%s](#%s)", sections[i].title, strings.ToLower(sections[i].title))
		}
		if definition := p.definitions[e.Name]; definition != nil {
			return p.describe(definition.Value, path, nested)
		}
		return e.Name
	}
	return "" // the call of error that ends a disjunction
}

func (p stackPage) describeStruct(fields []*ast.Field, path string, nested *string) string {
	var names []string
	for _, f := range fields {
		if _, isPattern := f.Label.(*ast.ListLit); isPattern {
			return strings.TrimSuffix("map of "+grouped(p.describe(f.Value, path+".*", nested)), " of any")
		}
		names = append(names, nameOf(f))
	}
	switch {
	case len(fields) == 0:
		return "map"
	case comment(fields[0]) == "":
		return "`{" + strings.Join(names, ", ") + "}`"
	}
	*nested += p.rows(path+".", fields)
	return "map"
}

func grouped(types string) string {
	if strings.Contains(types, " or ") {
		return "(" + types + ")"
	}
	return types
}

func (p stackPage) outputs(kind string) string {
	for _, f := range p.fields("#Outputs") {
		var names []string
		for _, name := range f.Value.(*ast.ListLit).Elts {
			names = append(names, strings.Trim(name.(*ast.BasicLit).Value, `"`))
		}
		if nameOf(f) == kind && names != nil {
			return "\n" + strings.TrimSpace("Outputs: "+CodeList(names)+". "+comment(f)) + "\n"
		}
	}
	return ""
}

func fieldsOf(declarations []ast.Decl) (fields []*ast.Field) {
	for _, d := range declarations {
		if f, ok := d.(*ast.Field); ok {
			fields = append(fields, f)
		}
	}
	return fields
}

func nameOf(f *ast.Field) string {
	name, _, _ := ast.LabelName(f.Label)
	return name
}

func comment(f *ast.Field) string {
	var words []string
	for _, group := range ast.Comments(f) {
		if group.Doc {
			words = append(words, strings.Fields(group.Text())...)
		}
	}
	return strings.Join(words, " ")
}
