// Package tree is a stack's data, whichever language it was written in, with
// each value's place in the user's file and its spelling.
package tree

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/alchemy/alchemy/schema"
)

// Kind is a value's type.
type Kind uint8

// The kinds of value.
const (
	// Invalid stands for a value whose error has been reported already.
	Invalid Kind = iota
	Null
	Bool
	Int
	Float
	String
	List
	Map
)

// Node is one value. It never changes once made, so aliases and references
// share it. Its methods take nil as a field that is absent.
type Node struct {
	Kind Kind
	// Default marks a value that the user did not write.
	Default bool
	// Broken marks a value that is Invalid, or holds one.
	Broken bool
	// Awaits is the kind, if known, of an Invalid value that a CUE stack leaves to --set.
	Awaits Kind
	// Text is a string itself, or another scalar as it was typed.
	Text string
	// Scalar is a bool, an int64 or a float64.
	Scalar any
	Items  []*Node
	Fields []Field
	// Parts is set for a string that is known only at apply time.
	Parts []schema.Part
	At    schema.Position
	// Via is the reference that put the value here.
	Via string
	// For a list or a map, Held is the Size of its content, Count how many values it holds at any depth, and Depth how many levels it has.
	Held, Count, Depth int
	// index finds the fields of a large map by name.
	index func() map[string]int
}

// Field is one entry of a map.
type Field struct{ Key, Value *Node }

// NewInvalid stands for a value whose error has been reported.
func NewInvalid(at schema.Position) *Node { return &Node{Broken: true, At: at} }

// NewString makes a string.
func NewString(at schema.Position, text string) *Node {
	return &Node{Kind: String, Text: text, At: at}
}

// NewScalar makes a bool, an int64 or a float64 that was typed as text.
func NewScalar(at schema.Position, text string, value any) *Node {
	n := &Node{Text: text, Scalar: value, At: at}
	switch v := value.(type) {
	case bool:
		n.Kind = Bool
	case int64:
		n.Kind = Int
	case float64:
		n.Kind = Float
		// JSON cannot tell 1.0 from 1, and a plan must survive a trip through it.
		if v == math.Trunc(v) && math.Abs(v) < math.MaxInt64 {
			n.Kind, n.Scalar = Int, int64(v)
		}
	}
	return n
}

// NewList makes a list.
func NewList(at schema.Position, items []*Node) *Node {
	n := &Node{Kind: List, Items: items, At: at, Depth: 1}
	for _, item := range items {
		n.hold(item)
	}
	return n
}

// mostUnindexed is the most fields for which a search is quicker than an index.
const mostUnindexed = 32

// NewMap makes a map.
func NewMap(at schema.Position, fields []Field) *Node {
	n := &Node{Kind: Map, Fields: fields, At: at, Depth: 1}
	for _, f := range fields {
		n.Held += f.Key.Size()
		n.hold(f.Value)
	}
	if len(fields) > mostUnindexed {
		n.index = sync.OnceValue(func() map[string]int {
			index := make(map[string]int, len(fields))
			for i, f := range slices.Backward(fields) {
				index[f.Key.Text] = i
			}
			return index
		})
	}
	return n
}

func (n *Node) hold(child *Node) {
	n.Held += child.Size()
	n.Count += 1 + child.Count
	n.Depth = max(n.Depth, child.Depth+1)
	n.Broken = n.Broken || child.Broken
}

// Size is about the length of the value when written out with no aliases.
func (n *Node) Size() int {
	const partSize = 64
	return 1 + n.Held + len(n.Text) + partSize*len(n.Parts)
}

// Is reports whether the value is there and of that kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// IsBroken reports whether the value is there and has an error.
func (n *Node) IsBroken() bool { return n != nil && n.Broken }

// Given reports whether the user wrote the value.
func (n *Node) Given() bool { return n != nil && !n.Default }

// Entries is a map's fields, in the order written.
func (n *Node) Entries() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

// Sorted is a map's fields, by name.
func (n *Node) Sorted() []Field {
	return slices.SortedFunc(slices.Values(n.Entries()), func(a, b Field) int { return strings.Compare(a.Key.Text, b.Key.Text) })
}

// Elements is a list's items.
func (n *Node) Elements() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Keys is a map's names.
func (n *Node) Keys() []string {
	var keys []string
	for _, f := range n.Entries() {
		keys = append(keys, f.Key.Text)
	}
	return keys
}

// Field is the named entry of a map, or the zero Field.
func (n *Node) Field(name string) Field {
	if n != nil && n.index != nil {
		if i, found := n.index()[name]; found {
			return n.Fields[i]
		}
		return Field{}
	}
	for _, f := range n.Entries() {
		if f.Key.Text == name {
			return f
		}
	}
	return Field{}
}

// Get is the value at a path of names.
func (n *Node) Get(path ...string) *Node {
	for _, name := range path {
		n = n.Field(name).Value
	}
	return n
}

// String is a scalar's text.
func (n *Node) String() string {
	if n == nil || n.Kind == Null {
		return ""
	}
	return n.Text
}

// True reports whether the value is the boolean true.
func (n *Node) True() bool { return n != nil && n.Scalar == true }

// False reports whether the value is the boolean false.
func (n *Node) False() bool { return n != nil && n.Scalar == false }

// Int is a whole number's value.
func (n *Node) Int() int64 {
	if !n.Is(Int) {
		return 0
	}
	return n.Scalar.(int64)
}

// Describe names the value for an error message.
func (n *Node) Describe() string {
	const longest = 60
	text := n.Text
	if runes := []rune(text); len(runes) > longest {
		text = string(runes[:longest]) + "…"
	}
	switch n.Kind {
	case Null:
		text = "empty"
	case List:
		text = "a list"
	case Map:
		text = "a map"
	case String:
		text = strconv.Quote(text)
	}
	if n.Via != "" {
		text += " (from " + n.Via + ")"
	}
	return text
}

// Reach follows a path as far as the value has it, and returns the last entry and the number of steps.
func (n *Node) Reach(path Path) (Field, int) {
	found := Field{Value: n}
	for depth, step := range path {
		next := found.Value.Field(step)
		for i, item := range found.Value.Elements() {
			if Index(i) == step {
				next = Field{Value: item}
			}
		}
		if next.Value == nil {
			return found, depth
		}
		found = next
	}
	return found, len(path)
}

// Place is where to show an error of the entry: at its key if its value is a map or a list, which may start on another line.
func (f Field) Place() schema.Position {
	if f.Key != nil && (f.Value.Is(Map) || f.Value.Is(List)) {
		return f.Key.At
	}
	return f.Value.At
}
