package shape

import (
	"fmt"
	"strings"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/errors"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

var (
	evaluator = sync.OnceValue(func() *cue.Context { return cuecontext.New() })
	// evaluating keeps the evaluator to one goroutine at a time.
	evaluating sync.Mutex
)

// Type is what the schema allows in one place. Its parts are read when first needed.
type Type struct {
	value cue.Value
	kinds cue.Kind
	// Map describes the alternative that is a map, and Item the items of the one that is a list.
	Map  func() *Map
	Item func() *Type
	// verdicts remembers why each scalar was refused, or "" if it was not.
	verdicts map[any]string
}

// Map is the fields of a map.
type Map struct {
	Fields []*Field
	Names  []string
	ByName map[string]*Field
	// Key and Other are the types of any other field. They are nil if there may be none.
	Key, Other *Type
}

// Field is a named field.
type Field struct {
	*Type
	Name     string
	Required bool
	// The rest are the schema's attributes.
	Default            *tree.Node
	From, Late, Unless string
	Input              bool
	// Dotted marks an input that is a path only if it starts with a dot.
	Dotted bool
}

func newType(v cue.Value) *Type {
	t := &Type{value: v, kinds: v.IncompleteKind(), verdicts: map[any]string{}}
	t.Map = sync.OnceValue(t.readMap)
	t.Item = sync.OnceValue(func() *Type {
		evaluating.Lock()
		defer evaluating.Unlock()
		return newType(t.alternative("[...]").LookupPath(cue.MakePath(cue.AnyIndex)))
	})
	return t
}

func (t *Type) alternative(shape string) cue.Value {
	if t.kinds == cue.StructKind {
		return t.value
	}
	return t.value.Unify(evaluator().CompileString(shape))
}

func (t *Type) readMap() *Map {
	evaluating.Lock()
	defer evaluating.Unlock()
	v := t.alternative("{}")
	m := &Map{ByName: map[string]*Field{}}
	for fields, _ := v.Fields(cue.Optional(true), cue.Patterns(true)); fields.Next(); {
		if selector := fields.Selector(); selector.ConstraintType() == cue.PatternConstraint {
			m.Key, m.Other = newType(selector.Pattern()), newType(fields.Value())
			continue
		}
		f := readField(fields.Selector(), fields.Value())
		m.Fields, m.Names, m.ByName[f.Name] = append(m.Fields, f), append(m.Names, f.Name), f
	}
	if m.Other == nil && v.Allows(cue.AnyString) {
		m.Other = newType(evaluator().CompileString("_"))
		m.Key = m.Other
	}
	return m
}

func readField(selector cue.Selector, v cue.Value) *Field {
	f := &Field{Type: newType(v), Name: selector.Unquoted(), Required: selector.ConstraintType() == cue.RequiredConstraint}
	if value, _ := v.Default(); selector.ConstraintType() == 0 {
		f.Required = value.Validate(cue.Concrete(true)) != nil
	}
	for _, attribute := range v.Attributes(cue.FieldAttr) {
		switch attribute.Name() {
		case "default":
			f.Default, _ = tree.ParseJSON("", []byte(attribute.Contents()))
		case "from":
			f.From = attribute.Contents()
		case "unless":
			f.Unless = attribute.Contents()
		case "late":
			f.Late = attribute.Contents()
		case "input":
			f.Input, f.Dotted = true, attribute.Contents() == "dotted"
		}
	}
	return f
}

func (t *Type) isAny() bool { return t.kinds == cue.TopKind }

// isText reports whether a number or a boolean stands for its spelling here.
func (t *Type) isText() bool {
	const text = cue.StringKind | cue.NumberKind | cue.BoolKind
	return t.kinds&text == text && !t.isAny()
}

var cueKinds = map[tree.Kind]cue.Kind{
	tree.Null: cue.NullKind, tree.Bool: cue.BoolKind, tree.Int: cue.IntKind, tree.Float: cue.FloatKind,
	tree.String: cue.StringKind, tree.List: cue.ListKind, tree.Map: cue.StructKind,
}

func (t *Type) takes(kind tree.Kind) bool { return t.kinds&cueKinds[kind] != 0 }

// Refuses says what the schema wants in place of a scalar, or "" if it takes it.
func (t *Type) Refuses(scalar any) string {
	if t.isAny() {
		return ""
	}
	evaluating.Lock()
	defer evaluating.Unlock()
	verdict, known := t.verdicts[scalar]
	if !known {
		// Subsume is much quicker than Unify, which is needed only for the reason.
		if value := evaluator().Encode(scalar); t.value.Subsume(value) != nil {
			if err := t.value.Unify(value).Err(); err != nil {
				verdict = t.explain(err)
			}
		}
		t.verdicts[scalar] = verdict
	}
	return verdict
}

// explain prefers the schema's own words, given to error(), to CUE's list of failed alternatives.
func (t *Type) explain(err error) string {
	for _, e := range errors.Errors(err) {
		format, args := e.Msg()
		if message := fmt.Sprintf(format, args...); strings.HasPrefix(message, "must be") {
			return message
		}
	}
	return "must be " + either(t.choices())
}

// choices lists the strings that an enumeration allows.
func (t *Type) choices() []string {
	var choices []string
	_, alternatives := t.value.Eval().Expr()
	for _, alternative := range alternatives {
		if text, err := alternative.String(); err == nil {
			choices = append(choices, text)
		}
	}
	return choices
}

// wanted names the kinds of value that the type takes.
func (t *Type) wanted() string {
	var names []string
	add := func(takes bool, name string) {
		if takes {
			names = append(names, name)
		}
	}
	add(t.takes(tree.String), "text")
	add(t.takes(tree.Int) && !t.takes(tree.Float), "a whole number")
	add(t.takes(tree.Float) && !t.isText(), "a number")
	add(t.takes(tree.Bool) && !t.isText() && t.Refuses(true) == "", "true")
	add(t.takes(tree.Bool) && !t.isText(), "false")
	add(t.takes(tree.List), "a list")
	add(t.takes(tree.Map), "a map")
	return either(names)
}

func either(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}
