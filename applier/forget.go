package applier

import (
	"context"
	"fmt"

	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Forget lets go of a resource, or only of its old generations, and deletes nothing. It returns the objects let go.
func (a *Applier) Forget(ctx context.Context, stack schema.Stack, id string, oldOnly bool) (released []ObjectRef, err error) {
	err = a.within(ctx, stack, forgetting, func(r *run) error {
		if !r.deployed {
			return fmt.Errorf("stack %s, stage %s, is not deployed on %s", stack.Name, stack.Stage, r.home)
		}
		record, err := r.before.Resource(id)
		if err != nil {
			return err
		}
		return r.locked(ctx, func() {
			released = nil
			for _, claim := range filter(record.Objects, func(claim *state.Claim) bool { return claim.Old || !oldOnly }) {
				r.ledger.forget(newDeparture(id, claim))
				released = append(released, refOf(claim.Key, claim.Version))
			}
			for _, claim := range filter(record.Cloud, func(claim state.CloudClaim) bool { return claim.Old || !oldOnly }) {
				r.ledger.forgetCloud(id, claim)
				released = append(released, ObjectRef{Kind: claim.Type, Name: claim.Name})
			}
			if !oldOnly {
				r.ledger.retire(id)
			}
		}, func() error { return nil })
	})
	return released, err
}
