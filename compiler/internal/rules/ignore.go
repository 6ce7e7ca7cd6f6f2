package rules

import (
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/schema"
)

var ignoreList = list[schema.IgnoreRule]{field: "ignore", parse: parseIgnore}

// neverIgnored are the fields that name an object, or that the server maintains.
var neverIgnored = []fields.Pattern{
	{{Name: "apiVersion"}}, {{Name: "kind"}}, {{Name: "metadata"}}, {{Name: "metadata"}, {Name: "name"}},
	{{Name: "metadata"}, {Name: "namespace"}}, {{Name: "metadata"}, {Name: "resourceVersion"}}, {{Name: "metadata"}, {Name: "managedFields"}},
}

func parseIgnore(n *tree.Node, target schema.PatchTarget, report *tree.Report) schema.IgnoreRule {
	rule := schema.IgnoreRule{Target: target, Manager: n.Get("manager").String()}
	if rule.Manager == "" && len(n.Get("fields").Elements()) == 0 {
		report.Add(n, "the rule ignores nothing", "give it fields or a manager")
	}
	if rule.Manager == "alchemy" {
		report.Add(n.Get("manager"), "alchemy is Alchemy's own field manager, so nothing would ever be updated", "name the other controller's")
	}
	for _, path := range n.Get("fields").Elements() {
		pattern, err := fields.ParsePattern(path.Text)
		covers := func(field fields.Pattern) bool {
			return slices.EqualFunc(pattern, field, func(a, b fields.Step) bool { return a.Matches(b.Name) })
		}
		if err != nil {
			report.Add(path, err.Error(), "")
		} else if slices.ContainsFunc(neverIgnored, covers) {
			report.Add(path, path.Text+" covers a field that identifies the object", "name the fields within it, such as metadata.annotations")
		}
		rule.Fields = append(rule.Fields, path.Text)
	}
	return rule
}
