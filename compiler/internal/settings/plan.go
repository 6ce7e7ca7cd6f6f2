package settings

import (
	"encoding/json"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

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
