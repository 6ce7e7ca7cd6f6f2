package builtin

import (
	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

// encrypted makes late values of the values in the resource's SOPS files.
func (r *resource) encrypted() *sops.LateValues {
	return &sops.LateValues{Resource: r.plan.ID, Dir: r.dir}
}

func (r *resource) decryptScope() sops.Scope {
	switch decrypt := r.spec.Get("decrypt"); {
	case decrypt == nil:
		return sops.BuiltinKinds
	case decrypt.True():
		return sops.AllKinds
	}
	return sops.NoKinds
}

// checkCiphertext refuses the objects that are written with ciphertext. The applier checks late values and charts.
func (r *resource) checkCiphertext() {
	if r.plan.AllowCiphertext = r.spec.Get("decrypt").False(); r.plan.AllowCiphertext {
		return
	}
	for _, o := range r.plan.Objects {
		if err := sops.RefuseCiphertext(o.Body); err != nil {
			r.fail(r.id, &manifest.Error{Position: o.Source, Err: err})
		}
	}
}

// lateValuesMeaning leaves out the files that the values are in, so that encrypting one again, or renaming it, is no change.
func lateValuesMeaning(lateValues []schema.LateValue) (meaning []string) {
	for _, lateValue := range lateValues {
		meaning = append(meaning, lateValue.Pointer, string(lateValue.Type))
	}
	return meaning
}
