package settings

import (
	"encoding/json"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// SetHistory gives a plan what its revisions go by: how many are kept, the params, and whether to refresh.
func (s *Settings) SetHistory(plan *schema.Plan) {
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
