package tree

import (
	"slices"

	"github.com/alchemy/alchemy/schema"
)

// With is a copy of the map in which the named field has that value, or is
// left out if the value is nil.
func (n *Node) With(name string, value *Node) *Node {
	fields := slices.Clone(n.Fields)
	i := slices.IndexFunc(fields, func(f Field) bool { return f.Key.Text == name })
	switch {
	case i >= 0 && value == nil:
		fields = slices.Delete(fields, i, i+1)
	case i >= 0:
		fields[i].Value = value
	case value != nil:
		fields = append(fields, Field{NewString(value.At, name), value})
	}
	return NewMap(n.At, fields)
}

// Merge lays patch over base as a JSON merge patch: maps merge, null removes a
// field, and anything else replaces.
func Merge(base, patch *Node) *Node {
	if !patch.Is(Map) {
		return patch
	}
	if !base.Is(Map) {
		base = NewMap(patch.At, nil)
	}
	fields := slices.Clone(base.Fields)
	index := make(map[string]int, len(fields))
	for i, f := range fields {
		index[f.Key.Text] = i
	}
	removed := map[string]bool{}
	for _, f := range patch.Fields {
		switch i, found := index[f.Key.Text]; {
		case f.Value.Is(Null):
			removed[f.Key.Text] = true
		case found:
			fields[i].Value = Merge(fields[i].Value, f.Value)
		default:
			fields = append(fields, Field{f.Key, Merge(nil, f.Value)})
		}
	}
	return NewMap(base.At, slices.DeleteFunc(fields, func(f Field) bool { return removed[f.Key.Text] }))
}

// Rewrite passes each scalar through change, and shares what stays the same.
func (n *Node) Rewrite(change func(*Node) *Node) *Node {
	switch n.Kind {
	case List:
		items := make([]*Node, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Rewrite(change)
		}
		if slices.Equal(items, n.Items) {
			return n
		}
		return NewList(n.At, items)
	case Map:
		fields := make([]Field, len(n.Fields))
		for i, f := range n.Fields {
			fields[i] = Field{f.Key, f.Value.Rewrite(change)}
		}
		if slices.Equal(fields, n.Fields) {
			return n
		}
		return NewMap(n.At, fields)
	}
	return change(n)
}

// RewriteKeys passes each key, at any depth, through change, and shares what stays the same.
func (n *Node) RewriteKeys(change func(*Node) *Node) *Node {
	var items []*Node
	for i, item := range n.Items {
		if changed := item.RewriteKeys(change); changed != item {
			if items == nil {
				items = slices.Clone(n.Items)
			}
			items[i] = changed
		}
	}
	var fields []Field
	for i, f := range n.Fields {
		if changed := (Field{change(f.Key), f.Value.RewriteKeys(change)}); changed != f {
			if fields == nil {
				fields = slices.Clone(n.Fields)
			}
			fields[i] = changed
		}
	}
	switch {
	case items != nil:
		return NewList(n.At, items)
	case fields != nil:
		return NewMap(n.At, fields)
	}
	return n
}

// Moved is a copy in which everything is at one position.
func (n *Node) Moved(at schema.Position) *Node {
	moved := *n
	moved.At, moved.Items, moved.Fields = at, nil, nil
	for _, item := range n.Items {
		moved.Items = append(moved.Items, item.Moved(at))
	}
	for _, f := range n.Fields {
		moved.Fields = append(moved.Fields, Field{f.Key.Moved(at), f.Value.Moved(at)})
	}
	return &moved
}

// Each visits each scalar.
func (n *Node) Each(visit func(*Node)) {
	switch {
	case n.Is(List):
		for _, item := range n.Items {
			item.Each(visit)
		}
	case n.Is(Map):
		for _, f := range n.Fields {
			f.Value.Each(visit)
		}
	case n != nil:
		visit(n)
	}
}

// Plain turns a draft into plain JSON values. A draft is JSON values among
// which any may be a *Node; a nil *Node is a field to leave out. Each late
// string is turned by late.
func Plain(draft any, late func(*Node) any) any {
	switch v := draft.(type) {
	case map[string]any:
		fields := make(map[string]any, len(v))
		for name, value := range v {
			if value != (*Node)(nil) {
				fields[name] = Plain(value, late)
			}
		}
		return fields
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = Plain(item, late)
		}
		return items
	case *Node:
		return v.plain(late)
	}
	return draft
}

// AsWritten is a late string's text.
func AsWritten(n *Node) any { return n.Text }

func (n *Node) plain(late func(*Node) any) any {
	switch {
	case n == nil:
		return nil
	case n.Kind == Map:
		fields := make(map[string]any, len(n.Fields))
		for _, f := range n.Fields {
			fields[f.Key.Text] = f.Value.plain(late)
		}
		return fields
	case n.Kind == List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.plain(late)
		}
		return items
	case n.Parts != nil:
		return late(n)
	case n.Kind == String:
		return n.Text
	}
	return n.Scalar
}
