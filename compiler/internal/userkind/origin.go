package userkind

import (
	"cmp"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// atUsersLines finds the values that came from the input, and gives them its lines and its spelling.
// CUE does not say where a value came from, so they are recognised by what they hold.
func atUsersLines(n, input *tree.Node) *tree.Node {
	given := map[mark]*tree.Node{}
	eachValue(input, "", func(key string, value *tree.Node) *tree.Node {
		for _, m := range marks(key, value) {
			given[m] = cmp.Or(given[m], value)
		}
		return value
	})
	return eachValue(n, "", func(key string, value *tree.Node) *tree.Node {
		for _, m := range marks(key, value) {
			if from := given[m]; from != nil && m.reference == "" {
				return from
			} else if from != nil {
				return tree.NewString(from.At, value.Text)
			}
		}
		return value
	})
}

// mark is something to know a value by.
type mark struct {
	key, text, reference string
	scalar               any
}

// marks lists them from the surest to the least sure. A number is known only under its own key.
func marks(key string, n *tree.Node) []mark {
	if n.Scalar != nil {
		return []mark{{key: key, scalar: n.Scalar}}
	}
	if !n.Is(tree.String) {
		return nil
	}
	all := []mark{{key: key, text: n.Text}, {text: n.Text}}
	for _, p := range reference.Split(n.Text) {
		if p.Source != "" {
			all = append(all, mark{reference: p.Text})
		}
	}
	return all
}

// eachValue is Rewrite, with the name of the field that each scalar is in.
func eachValue(n *tree.Node, key string, change func(key string, value *tree.Node) *tree.Node) *tree.Node {
	switch n.Kind {
	case tree.List:
		items := make([]*tree.Node, len(n.Items))
		for i, item := range n.Items {
			items[i] = eachValue(item, key+tree.Index(i), change)
		}
		return tree.NewList(n.At, items)
	case tree.Map:
		fields := slices.Clone(n.Fields)
		for i, f := range fields {
			fields[i].Value = eachValue(f.Value, f.Key.Text, change)
		}
		return tree.NewMap(n.At, fields)
	}
	return change(key, n)
}
