package model

import (
	"cmp"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Retention is what the stack's file marks as never to be deleted. It counts before it has ever been applied.
type Retention struct {
	// IDs and Identities are of resources. An identity stays the same when the id changes.
	IDs, Identities map[string]bool
	Objects         map[object.Key]bool
}

// RetainedBy collects it from a plan, which may have no resources if only the stack's header could be read.
func RetainedBy(plan *schema.Plan) Retention {
	r := Retention{IDs: map[string]bool{}, Identities: map[string]bool{}, Objects: map[object.Key]bool{}}
	if plan.Retained != nil {
		for _, id := range plan.Retained.IDs {
			r.IDs[id] = true
		}
	}
	for i := range plan.Resources {
		spec := &plan.Resources[i]
		if spec.Retain {
			r.IDs[spec.ID] = true
		}
		if spec.Retain && spec.Chart != nil {
			r.Identities[spec.Identity] = true
		}
		for _, o := range spec.Objects {
			if spec.Retain || HasKeepPolicy(&kube.Object{Object: o.Body}) {
				for _, key := range possibleKeys(o, spec.Namespace) {
					r.Objects[key] = true
				}
			}
		}
	}
	return r
}

// ProtectedBy collects the ids of the resources that a plan protects.
func ProtectedBy(plan *schema.Plan) Retention {
	r := Retention{IDs: map[string]bool{}}
	for _, id := range cmp.Or(plan.Protected, &schema.Retained{}).IDs {
		r.IDs[id] = true
	}
	for _, spec := range plan.Resources {
		r.IDs[spec.ID] = spec.Protect
	}
	return r
}

// Covers reports whether a recorded resource's object is retained.
func (r Retention) Covers(id string, record *state.Resource, key object.Key) bool {
	return r.Has(id) || r.Identities[record.Identity] || r.Objects[key]
}

// Has reports whether a resource's id is among the IDs, or that of a resource which it may be a part of.
func (r Retention) Has(id string) bool {
	for i := range id {
		if id[i] == '-' && r.IDs[id[:i]+"-*"] {
			return true
		}
	}
	return r.IDs[id]
}
