package settings

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/schema"
)

// KeepIntegers lists in a chart the numbers from --set that its templates would print with an exponent.
// They are recognised by their value, since CUE does not say where a value came from.
func (s *Settings) KeepIntegers(c *schema.Chart) {
	const smallestWithExponent = 1_000_000
	for _, assignment := range s.set {
		_, text, _ := strings.Cut(assignment, "=")
		value, _ := tree.ParseYAML("", []byte(text))
		value.Each(func(n *tree.Node) {
			if max(n.Int(), -n.Int()) < smallestWithExponent {
				return
			}
			fields.MapValues(c.Values, func(leaf any) any {
				if leaf == n.Int() && !slices.Contains(c.Integers, n.Int()) {
					c.Integers = append(c.Integers, n.Int())
				}
				return nil
			})
		})
	}
}

// CopyTo gives a plan the settings that are not in its Stack: refresh, history and the params.
func (s *Settings) CopyTo(plan *schema.Plan) {
	plan.Refresh = s.Root.Get("refresh").True()
	if kept := s.Root.Get("history"); kept.Is(tree.Int) {
		plan.History = new(int(kept.Int()))
	}
	for _, param := range s.Values.Params.Entries() {
		if plan.Params == nil {
			plan.Params = map[string]json.RawMessage{}
		}
		plan.Params[param.Key.Text], _ = json.Marshal(tree.Plain(param.Value, tree.AsWritten)) // a tree holds only JSON's values
	}
}
