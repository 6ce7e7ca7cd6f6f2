package rules

import (
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/rollout/health"
	"github.com/alchemy/alchemy/schema"
)

var healthList = list[schema.HealthRule]{field: "health", parse: parseHealth}

func parseHealth(n *tree.Node, target schema.PatchTarget, report *tree.Report) schema.HealthRule {
	expression := func(field string) string {
		written := n.Get(field)
		if written == nil {
			return ""
		}
		if _, err := health.CompileExpression(written.Text); err != nil {
			report.Add(written, err.Error(), "")
		}
		return written.Text
	}
	return schema.HealthRule{Target: target, Ready: expression("ready"), Failed: expression("failed")}
}
