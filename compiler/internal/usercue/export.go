package usercue

import (
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// exporter turns a CUE value into a tree. A field with an error does not hide the others.
type exporter struct {
	tree.Builder
	*Package
	overridden *tree.Node
	// isData is set for a value that is no stack. All of it is at one position.
	isData bool
	// shared holds the structs and lists that references lead to, so that one which doubles at each step is measured and never built.
	shared map[cue.Value]*tree.Node
}

// Export turns a value into data, all of it at one position. The path is only for its errors.
func (p *Package) Export(v cue.Value, path tree.Path, at schema.Position) (*tree.Node, []tree.Diagnostic) {
	e := exporter{Builder: tree.Builder{Path: path}, Package: p, isData: true, shared: map[cue.Value]*tree.Node{}}
	n := e.value(v, at)
	return n, e.Builder.Diagnostics
}

func (e *exporter) value(written cue.Value, at schema.Position) *tree.Node {
	v, _ := written.Default()
	switch v.Kind() {
	case cue.NullKind:
		return &tree.Node{Kind: tree.Null, At: at}
	case cue.BoolKind:
		value, _ := v.Bool()
		return tree.NewScalar(at, strconv.FormatBool(value), value)
	case cue.IntKind, cue.FloatKind:
		text, _ := v.MarshalJSON()
		return e.Number(at, string(text))
	case cue.StringKind:
		text, _ := v.String()
		return tree.NewString(at, text)
	case cue.BytesKind:
		// As in `cue export`, bytes are base64.
		text, _ := v.MarshalJSON()
		return tree.NewString(at, strings.Trim(string(text), `"`))
	}
	target := cue.Dereference(written)
	if n := e.shared[target]; n != nil {
		return n
	}
	before := len(e.Builder.Diagnostics)
	n := e.collection(v, at)
	if n == nil || v.Kind() == cue.BottomKind && len(e.Builder.Diagnostics) == before && len(e.Path) > 0 {
		return e.diag(v, at)
	}
	if target != written {
		e.shared[target] = n
	}
	return n
}

// collection exports a struct or a list, even one with an error inside, or else gives nil.
func (e *exporter) collection(v cue.Value, at schema.Position) *tree.Node {
	if list := Items(v); list != nil {
		var items []*tree.Node
		for !e.Stopped && list.Next() {
			_, itemAt := e.positions(list.Value(), at)
			items = append(items, e.child(tree.Index(len(items)), list.Value(), itemAt))
		}
		return tree.NewList(at, items)
	}
	iterator := Fields(v)
	if iterator == nil {
		return nil
	}
	var fields []tree.Field
	for !e.Stopped && iterator.Next() {
		selector := iterator.Selector()
		if selector.LabelType() == cue.IndexLabel {
			return nil
		}
		// A missing field that only the schema requires is reported with the other checks.
		isData := selector.ConstraintType() == 0 || selector.ConstraintType() == cue.RequiredConstraint && e.isUsersValue(iterator.Value())
		if name := selector.Unquoted(); isData && !e.isAdded(name, iterator.Value()) {
			keyAt, valueAt := e.positions(iterator.Value(), at)
			fields = append(fields, tree.Field{Key: tree.NewString(keyAt, name), Value: e.child(name, iterator.Value(), valueAt)})
		}
	}
	if len(fields) == 0 && v.Kind() != cue.StructKind {
		return nil
	}
	return tree.NewMap(at, fields)
}

func (e *exporter) child(step string, v cue.Value, at schema.Position) *tree.Node {
	return e.Child(step, at, func() *tree.Node { return e.value(v, at) })
}

// isAdded recognises the fields that Alchemy gives a CUE stack, which are no part of its data.
func (e *exporter) isAdded(name string, v cue.Value) bool {
	// A ref that is a scalar is the user's git ref.
	v, _ = v.Default()
	isScalar := v.Kind()&(cue.StringKind|cue.NumberKind|cue.BoolKind) != 0
	return !e.isData && (len(e.Path) == 0 && name == "stack" || len(e.Path) == 2 && e.Path[0] == "resources" && name == "ref" && !isScalar)
}

// positions finds where the user wrote a field and its value. For one that only the schema has, both are the fallback.
func (e *exporter) positions(v cue.Value, fallback schema.Position) (key, value schema.Position) {
	if e.isData {
		return fallback, fallback
	}
	if field, ok := v.Source().(*ast.Field); ok && e.isUsers(field.Pos()) && e.isUsers(field.Value.Pos()) {
		return e.Position(field.Pos()), e.Position(field.Value.Pos())
	}
	if at := e.written(v); at.IsValid() {
		fallback = e.Position(at)
	}
	return fallback, fallback
}

// Where is the first place where the user says something of a value, or else the fallback.
func (p *Package) Where(v cue.Value, fallback schema.Position) schema.Position {
	at, _ := (&exporter{Package: p}).positions(v, fallback)
	return at
}

// written is the first place where the user says something of a value, if there is one.
func (p *Package) written(v cue.Value) token.Pos {
	if p.isUsersValue(v) {
		return v.Pos()
	}
	if _, parts := v.Expr(); slices.ContainsFunc(parts, p.isUsersValue) {
		return parts[slices.IndexFunc(parts, p.isUsersValue)].Pos()
	}
	return token.NoPos
}

func (p *Package) isUsersValue(v cue.Value) bool { return p.isUsers(v.Pos()) }

var awaited = map[cue.Kind]tree.Kind{
	cue.BoolKind: tree.Bool, cue.IntKind: tree.Int, cue.FloatKind: tree.Float, cue.NumberKind: tree.Float, cue.StringKind: tree.String,
}

// diag reports why a value is not data.
func (e *exporter) diag(v cue.Value, at schema.Position) *tree.Node {
	isParam := len(e.Path) > 1 && e.Path[0] == "params"
	switch err := v.Err(); {
	case err == nil && isParam:
		n := e.Fail(at, "has no value", "give it a default, as in `int | *2`, or set it in the stage or with --set")
		n.Awaits = awaited[v.IncompleteKind()]
		return n
	case err == nil:
		return e.Fail(at, "has no single value, only the constraint "+oneLine(v), "give it a value, or mark a default with *")
	default:
		for _, f := range e.Package.Diagnostics(err, at) {
			if len(f.Path) == 0 {
				f.Path = slices.Clone(e.Path)
			}
			if len(f.Path) > 1 && f.Path[0] == "params" && e.overridden.Get(f.Path[1]) != nil && isConflictOfValues(f.Message) {
				f.Message, f.Fix = "cannot be overridden: "+f.Message, "a param that a stage or --set changes is written as a default, such as `replicas: int | *2`"
			}
			e.Builder.Diagnostics = append(e.Builder.Diagnostics, f)
		}
	}
	return tree.NewInvalid(at)
}

func isConflictOfValues(message string) bool {
	return strings.HasPrefix(message, "conflicting values") || strings.HasPrefix(message, "incompatible list lengths")
}
