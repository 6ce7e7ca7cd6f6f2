package builtin

import (
	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/schema"
)

// encrypted makes holes of the values in the resource's SOPS files.
func (r *resource) encrypted() *sops.Holes { return &sops.Holes{Resource: r.plan.ID, Dir: r.dir} }

func (r *resource) decryptScope() sops.Scope {
	switch decrypt := r.spec.Get("decrypt"); {
	case decrypt == nil:
		return sops.BuiltinKinds
	case decrypt.True():
		return sops.AllKinds
	}
	return sops.NoKinds
}

// holesMeaning leaves out the files that the values are in, so that encrypting one again, or renaming it, is no change.
func holesMeaning(holes []schema.Hole) (meaning []string) {
	for _, hole := range holes {
		meaning = append(meaning, hole.Pointer, string(hole.Type))
	}
	return meaning
}
