package assemble

import (
	"slices"
	"strconv"

	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/schema"
)

// hideCredentials masks each param that gives a source's address its credentials. A plan has its params only to show them.
func hideCredentials(plan *schema.Plan, s *settings.Settings, uses []fetch.Use) {
	for _, param := range s.Values.Params.Entries() {
		param.Value.Each(func(n *tree.Node) {
			if slices.ContainsFunc(uses, func(use fetch.Use) bool { return use.Reveals(n.Text) }) {
				plan.Params[param.Key.Text] = []byte(strconv.Quote(mask.Hidden))
			}
		})
	}
}
