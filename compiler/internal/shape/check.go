package shape

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/suggest"
	"github.com/alchemy/alchemy/schema"
)

// Checker checks values against their types.
type Checker struct {
	Report *tree.Report
	// Inherited holds the defaults that @from names.
	Inherited map[string]*tree.Node
	// Path, unless it is nil, rewrites each value that @input marks.
	Path func(*tree.Node) *tree.Node
}

// Check returns the value with its defaults filled in, and with Invalid in
// place of each error. A missing field is reported at owner, the value's key.
func (c Checker) Check(t *Type, owner, n *tree.Node) *tree.Node {
	return c.value(t, owner, n, "none")
}

func (c Checker) value(t *Type, owner, n *tree.Node, late string) *tree.Node {
	switch {
	case n.Is(tree.Invalid):
		return n
	case t.isAny():
		return n.Rewrite(func(scalar *tree.Node) *tree.Node { return c.checkLate(scalar, late) })
	case n.Scalar != nil && t.isText(), n.IsBoolWord() && t.takes(tree.String):
		return c.value(t, owner, tree.NewString(n.At, n.Text), late)
	case !t.takes(n.Kind):
		return c.Report.Add(n, "must be "+t.wanted()+", not "+n.Describe(), typeFix(t, n))
	case n.Is(tree.Map):
		return c.fields(t.Map(), owner, n, late)
	case n.Is(tree.List):
		items := make([]*tree.Node, len(n.Items))
		for i, item := range n.Items {
			items[i] = c.value(t.Item(), item, item, late)
		}
		return tree.NewList(n.At, items)
	case n.Parts != nil:
		return c.checkLate(n, late)
	}
	if wanted := t.Refuses(tree.Plain(n, tree.AsWritten)); wanted != "" {
		return c.Report.Add(n, wanted+", not "+n.Describe(), "")
	}
	return n
}

// checkLate refuses a late value where the schema's @late does.
func (c Checker) checkLate(n *tree.Node, late string) *tree.Node {
	switch {
	case n.Parts != nil && late == "none":
		return c.Report.Add(n, n.Text+" is known only at apply time, and this field is needed before", "use a param, or an output that is known early")
	case late == "public" && HoldsSecret(n):
		return c.Report.Add(n, "a secret here would show in the pod's spec", "put it in env as NAME, and write $(NAME) here")
	}
	return n
}

// HoldsSecret reports whether a string has a ${secret.…}, or a Secret's field, in it.
func HoldsSecret(n *tree.Node) bool {
	return slices.ContainsFunc(n.Parts, schema.Part.IsSecret)
}

// typeFix says how to write a value of the wrong kind.
func typeFix(t *Type, n *tree.Node) string {
	_, notNumber := strconv.Atoi(n.Text)
	switch {
	case n.Is(tree.Null) && t.takes(tree.String):
		return `write "" for empty text`
	case n.Scalar != nil && t.takes(tree.String):
		return "quote it: " + strconv.Quote(n.Text)
	case n.Is(tree.String) && n.Via == "" && (notNumber == nil && t.takes(tree.Int) || (n.Text == "true" || n.Text == "false") && t.takes(tree.Bool)):
		return "remove the quotes"
	case n.Is(tree.String) && t.takes(tree.List):
		return "put the items in [ ], with commas between them"
	case n.Is(tree.List) && t.takes(tree.Map):
		return "write name: value lines, with no - before them"
	}
	return ""
}

func (c Checker) fields(m *Map, owner, n *tree.Node, late string) *tree.Node {
	fields := make([]tree.Field, 0, len(n.Fields))
	for _, f := range n.Fields {
		switch known := m.ByName[f.Key.Text]; {
		case known != nil && f.Value.Is(tree.Null):
			// A field with nothing after it is as good as left out.
		case known != nil:
			value := c.value(known.Type, f.Key, f.Value, cmp.Or(known.Late, late))
			// A path in a git repository is none of the user's files.
			if other := n.Get(known.Unless); other == nil || other.Is(tree.Null) {
				value = c.paths(known, value)
			}
			fields = append(fields, tree.Field{Key: f.Key, Value: value})
		case m.Other == nil:
			invalid := c.Report.Add(f.Key, "unknown field", m.hintFor(f.Key.Text))
			// The field that was meant is not reported as missing too.
			if meant := suggest.Nearest(f.Key.Text, m.Names); meant != "" && n.Get(meant) == nil {
				fields = append(fields, tree.Field{Key: tree.NewString(f.Key.At, meant), Value: invalid})
			}
		default:
			if wanted := m.Key.Refuses(f.Key.Text); wanted != "" {
				c.Report.Add(f.Key, "the name "+wanted, "")
			}
			fields = append(fields, tree.Field{Key: f.Key, Value: c.value(m.Other, f.Key, f.Value, late)})
		}
	}
	for _, known := range m.Fields {
		if !known.Required && known.Default == nil && known.From == "" || known.Unless != "" && n.Get(known.Unless).Is(tree.Map) ||
			slices.ContainsFunc(fields, func(f tree.Field) bool { return f.Key.Text == known.Name }) {
			continue
		}
		if value := c.defaultOf(known, owner); value != nil {
			fields = append(fields, tree.Field{Key: tree.NewString(owner.At, known.Name), Value: value})
		}
	}
	return tree.NewMap(n.At, fields)
}

func (c Checker) paths(f *Field, value *tree.Node) *tree.Node {
	if !f.Input || c.Path == nil || f.Dotted && !strings.HasPrefix(value.Text, ".") && !filepath.IsAbs(value.Text) {
		return value
	}
	return value.Rewrite(c.Path)
}

func (m *Map) hintFor(unknown string) string {
	listed := "`alchemy schema` lists the fields"
	if m.ByName["podTemplate"] != nil {
		listed += "; any other field of a pod goes under podTemplate"
	}
	return cmp.Or(suggest.Hint(unknown, m.Names, "fields here"), listed)
}

// defaultOf gives the value of a field that was left out.
func (c Checker) defaultOf(f *Field, owner *tree.Node) *tree.Node {
	if f.Required {
		return c.Report.Add(owner, fmt.Sprintf("the field %q is required", f.Name), "")
	}
	source := cmp.Or(f.Default, c.Inherited[f.From])
	if source == nil {
		return nil
	}
	if f.From == "id" {
		if wanted := f.Refuses(source.Text); wanted != "" {
			return c.Report.Add(owner, "the id is also the "+f.Name+", which "+wanted, "set "+f.Name+", or change the id")
		}
	}
	value := *source
	value.Default, value.At = true, owner.At
	return &value
}
