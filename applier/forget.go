package applier

import (
	"context"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Forget lets go of a resource, or only of its old generations, and deletes nothing. It returns the objects let go.
func (a *Applier) Forget(ctx context.Context, stack schema.Stack, id string, oldOnly bool) (released []ObjectRef, err error) {
	err = a.inSession(ctx, a.options.request(&schema.Plan{Stack: stack}, model.Forget), func(s *session) error {
		if err := s.mustBeDeployed(ctx); err != nil {
			return err
		}
		record, err := s.recorded.Resource(id)
		if err != nil {
			return err
		}
		j := s.newJournal()
		var refs []ObjectRef
		for _, claim := range list.Filter(record.Objects, func(claim *state.Claim) bool { return claim.Old || !oldOnly }) {
			j.Forget(id, model.IDOf(claim))
			refs = append(refs, refOf(claim.Key, claim.Version))
		}
		for _, claim := range list.Filter(record.Cloud, func(claim state.CloudClaim) bool { return claim.Old || !oldOnly }) {
			j.ForgetCloud(id, claim)
			refs = append(refs, ObjectRef{Kind: claim.Type, Name: claim.Name})
		}
		if !oldOnly {
			j.Retire(id)
		}
		unlock, err := j.Lock(ctx, s.request.LockTimeout, s.out) // which saves the edits
		if err == nil {
			released = refs
			unlock()
		}
		return err
	})
	return released, err
}
