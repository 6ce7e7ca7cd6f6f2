package builtin

import (
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// fingerprint covers all that the resource means. It leaves out its id,
// positions, paths and the route to its cluster.
func (r *resource) fingerprint() string {
	p := r.plan
	// It counts only when it is set, so that the fingerprints from before it was a field stay.
	if p.Protect {
		r.meaning = append(r.meaning, "protect")
	}
	return digest.Of([]any{p.Kind, p.Identity, p.Namespace, p.DependsOn, p.Wait, p.Retain, p.Cluster.Registry, r.meaning})
}

// withoutOwnID is a draft's plain values, with each late one as its parts, less the resource's own id.
func (r *resource) withoutOwnID(draft any) any {
	return tree.Plain(draft, func(n *tree.Node) any {
		parts := slices.Clone(n.Parts)
		for i := range parts {
			if parts[i].Resource == r.plan.ID {
				parts[i].Resource = ""
			}
		}
		return parts
	})
}
