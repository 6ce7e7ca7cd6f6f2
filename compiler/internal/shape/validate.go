package shape

import (
	"cmp"
	"strconv"
	"strings"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/token"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// Validator has CUE validate a whole value, which a Checker has been over, against its definition and its #Rules.
type Validator struct {
	definition, connection *Type
	rules                  cue.Value
	// read holds the names of the fields whose values some expression of the schema reads.
	read map[string]bool
	// verdicts remembers the errors of each outline.
	verdicts sync.Map
}

// ruleDiagnostic is one entry of a rule set's errors.
type ruleDiagnostic struct {
	At      []string `json:"at"`
	Message string   `json:"message"`
	Fix     string   `json:"fix"`
}

// Check reports the errors of n. One of the whole value is reported at owner, its key.
func (j *Validator) Check(owner, n *tree.Node, report *tree.Report) {
	var outline strings.Builder
	j.outline(&outline, j.definition, n, false)
	diags, known := j.verdicts.Load(outline.String())
	if !known {
		diags = j.evaluate(n)
		j.verdicts.Store(outline.String(), diags)
	}
	for _, f := range diags.([]ruleDiagnostic) {
		at, value := owner, n
		for _, name := range f.At {
			at, value = cmp.Or(value.Field(name).Key, at), value.Get(name)
		}
		report.Add(at, f.Message, f.Fix)
	}
}

// outline writes which fields a value has, and the values that the schema reads. CUE has validated
// each scalar by itself already, so values of one outline get one verdict, and a large stack stays quick.
func (j *Validator) outline(text *strings.Builder, t *Type, n *tree.Node, isRead bool) {
	switch {
	case n.Default:
		text.WriteByte('*')
	case n.Broken:
		text.WriteByte('!')
	}
	switch {
	case n.Is(tree.Map) && (isRead || t != nil):
		text.WriteByte('{')
		for _, f := range n.Fields {
			var inner *Type
			if t != nil && !t.isAny() && t.Map().ByName[f.Key.Text] != nil {
				inner = t.Map().ByName[f.Key.Text].Type
			} else if !isRead {
				continue
			}
			text.WriteString(strconv.Quote(f.Key.Text))
			j.outline(text, inner, f.Value, isRead || j.read[f.Key.Text])
		}
		text.WriteByte('}')
	case isRead && n.Is(tree.List):
		text.WriteByte('[')
		for _, item := range n.Items {
			j.outline(text, nil, item, true)
		}
		text.WriteByte(']')
	case isRead:
		text.WriteString(strconv.Itoa(int(n.Kind)) + strconv.Quote(n.Text))
	}
}

func (j *Validator) evaluate(n *tree.Node) []ruleDiagnostic {
	whole, written := j.data(j.definition, n, true), j.data(j.definition, n, false)
	connection := cmp.Or(j.data(j.connection, n.Get("cluster"), true), any(false))
	evaluating.Lock()
	defer evaluating.Unlock()
	var diags []ruleDiagnostic
	var err error
	if j.rules.Exists() {
		given := evaluator().Encode(map[string]any{"it": written, "connection": connection})
		err = j.rules.Unify(given).LookupPath(cue.MakePath(cue.Str("errors"))).Decode(&diags)
	}
	if err == nil && !n.Broken {
		err = j.definition.value.Unify(evaluator().Encode(whole)).Validate(cue.Concrete(true))
	}
	for _, e := range errors.Errors(err) {
		path := e.Path()[min(len(j.definition.value.Path().Selectors()), len(e.Path())):]
		diags = append(diags, ruleDiagnostic{At: path, Message: errors.StringWithConfig(e, &errors.Config{OmitPath: true})})
	}
	return diags
}

// data is the value for CUE. It leaves out the fields that the schema says nothing of, such as a manifest's body.
func (j *Validator) data(t *Type, n *tree.Node, withDefaults bool) any {
	switch {
	case n.Is(tree.Invalid):
		// Like a reference, it is there and may be anything.
		return "${reported.error}"
	case n.Is(tree.List) && !t.isAny():
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = j.data(t.Item(), item, withDefaults)
		}
		return items
	case n.Is(tree.Map) && !t.isAny():
		fields := map[string]any{}
		for _, f := range n.Fields {
			inner := t.Map().Other
			if known := t.Map().ByName[f.Key.Text]; known != nil {
				inner = known.Type
			} else if inner.isAny() {
				continue
			}
			if withDefaults || !f.Value.Default {
				fields[f.Key.Text] = j.data(inner, f.Value, withDefaults)
			}
		}
		return fields
	}
	return tree.Plain(n, tree.AsWritten)
}

// namesRead lists the names that the schema's expressions refer to, other than to ask whether a field is there.
func namesRead(file *ast.File) map[string]bool {
	read := map[string]bool{"cluster": true} // which rules know as connection
	var visit func(ast.Node) bool
	visit = func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Field:
			ast.Walk(n.Value, visit, nil)
			return false
		case *ast.BinaryExpr:
			field, isField := n.X.(*ast.SelectorExpr)
			if _, isBottom := n.Y.(*ast.BottomLit); isField && isBottom && (n.Op == token.EQL || n.Op == token.NEQ) {
				ast.Walk(field.X, visit, nil)
				return false
			}
		case *ast.Ident:
			read[n.Name] = true
		}
		return true
	}
	ast.Walk(file, visit, nil)
	return read
}
