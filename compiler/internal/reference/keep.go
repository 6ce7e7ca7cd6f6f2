package reference

import (
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// partKept marks a reference that is left for a later pass. It never reaches a plan.
const partKept schema.PartKind = "kept"

// Kept is the value of a reference that stays as written.
func Kept(p Piece) *tree.Node { return Late(p.Text, schema.Part{Kind: partKept, Text: p.Text}) }

// Keeping is a scope that fills in params and the stack's own values, and asks output about other resources'. Secrets are Kept.
func (s Scope) Keeping(output func(Piece) (*tree.Node, *Miss)) Scope {
	s.Output, s.keeping = output, true
	return s
}

// Prefill fills in what a Keeping scope can, and writes the result so that Resolve finds only the kept references in it.
func (s Scope) Prefill(n *tree.Node, report *tree.Report) *tree.Node {
	return n.Rewrite(func(written *tree.Node) *tree.Node {
		return s.Resolve(written, report).RewriteKeys(s.escapeKey).Rewrite(func(filled *tree.Node) *tree.Node {
			if filled.Parts == nil {
				return s.escapeScalar(filled)
			}
			var text, plain string
			for _, part := range append(slices.Clip(filled.Parts), schema.Part{Kind: partKept}) {
				if part.Kind != partKept {
					plain += part.Text
					continue
				}
				if strings.HasSuffix(plain, "$") && part.Text != "" {
					return report.Add(written, "a $ just before "+part.Text+" would make it plain text", "")
				}
				text, plain = text+s.escapeScalar(tree.NewString(filled.At, plain)).Text+part.Text, ""
			}
			return tree.NewString(filled.At, text)
		})
	})
}
