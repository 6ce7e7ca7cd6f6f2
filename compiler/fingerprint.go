package compiler

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// fingerprint covers all that the resource means. It leaves out its id,
// positions, paths and the route to its cluster.
func (r *resource) fingerprint() string {
	p := r.plan
	return digest([]any{p.Kind, p.Identity, p.Namespace, p.DependsOn, p.Wait, p.Retain, p.Cluster.Registry, r.meaning})
}

// anonymous is a draft's plain values, with each late one as its parts, less the resource's own id.
func (r *resource) anonymous(draft any) any {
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

// digest hashes a value's JSON, in which keys are sorted.
func digest(value any) string {
	hash := sha256.New()
	// Every reader of a stack's files refuses what JSON cannot hold.
	_ = json.NewEncoder(hash).Encode(value)
	return hex.EncodeToString(hash.Sum(nil))
}

// shortDigest is short enough for a name.
func shortDigest(value any) string { return digest(value)[:8] }

// fit shortens a name that is too long, and keeps it distinct from others.
func fit(name string, longest int) string {
	if len(name) <= longest {
		return name
	}
	suffix := "-" + shortDigest(name)
	return strings.TrimRight(name[:longest-len(suffix)], "-") + suffix
}
