package shape

import (
	"encoding/json"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// Input is the type of a user's kind's input. CUE validates a value of it: this only helps to word the errors.
type Input struct{ root *Type }

// NewInput takes the input as the kind declares it.
func NewInput(v cue.Value) Input { return Input{newType(v)} }

// at is the type at a path, or nil if the input does not plainly declare one.
func (in Input) at(path tree.Path) *Type {
	t := in.root
	for _, step := range path {
		t = t.child(step)
	}
	return t
}

func (t *Type) child(step string) *Type {
	switch {
	case t == nil || t.isAny():
		return nil
	case strings.HasPrefix(step, "[") && t.takes(tree.List):
		return t.Item()
	case !t.takes(tree.Map):
		return nil
	case t.Map().ByName[step] != nil:
		return t.Map().ByName[step].Type
	}
	return t.Map().Other
}

// Names lists the fields of the map at a path.
func (in Input) Names(path tree.Path) []string {
	if t := in.at(path); t != nil && !t.isAny() && t.takes(tree.Map) {
		return t.Map().Names
	}
	return nil
}

// Mismatch says what is wrong with the value at a path, if it has the wrong type or is none of a list of words.
func (in Input) Mismatch(path tree.Path, n *tree.Node) (message, fix string) {
	t := in.at(path)
	if t == nil || t.kinds == cue.BottomKind {
		return "", ""
	}
	if !t.takes(n.Kind) {
		return "must be " + t.wanted() + ", not " + n.Describe(), typeFix(t, n)
	}
	_, alternatives := t.value.Eval().Expr()
	if choices := t.choices(); len(choices) > 1 && len(choices) == len(alternatives) && !slices.Contains(choices, n.Text) {
		return "must be " + either(choices) + ", not " + n.Describe(), ""
	}
	return "", ""
}

// Read reads a value as the stack's own fields are read: a word such as no is text where
// text is wanted, and a field with nothing after it is left out.
func (in Input) Read(n *tree.Node) *tree.Node { return read(in.root, n) }

func read(t *Type, n *tree.Node) *tree.Node {
	switch {
	case t == nil || t.isAny():
	case n.IsBoolWord() && t.takes(tree.String):
		return tree.NewString(n.At, n.Text)
	case n.Is(tree.List):
		items := make([]*tree.Node, len(n.Items))
		for i, item := range n.Items {
			items[i] = read(t.child(tree.Index(i)), item)
		}
		return tree.NewList(n.At, items)
	case n.Is(tree.Map) && t.takes(tree.Map):
		var fields []tree.Field
		for _, f := range n.Fields {
			if known := t.Map().ByName[f.Key.Text]; known == nil || !f.Value.Is(tree.Null) || known.takes(tree.Null) {
				fields = append(fields, tree.Field{Key: f.Key, Value: read(t.child(f.Key.Text), f.Value)})
			}
		}
		return tree.NewMap(n.At, fields)
	}
	return n
}

// JSONSchema describes the input for an editor.
func (in Input) JSONSchema() json.RawMessage { return encode(describeMap(in.root.Map(), 0)) }
