package applier

import (
	"context"
	"fmt"

	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Forget removes a resource, or only its old generations, from the state, and deletes nothing.
// It returns the objects that it orphaned, and refuses a protected resource.
func (a *Applier) Forget(ctx context.Context, stack schema.Stack, id string, oldOnly bool) (released []ObjectRef, err error) {
	err = a.inSession(ctx, a.options.request(&schema.Plan{Stack: stack}, model.Mode{}), func(s *session) error {
		if err := s.mustBeDeployed(ctx); err != nil {
			return err
		}
		record, err := s.recorded.Resource(id)
		if err != nil {
			return err
		}
		if record.Protect || s.request.Protected.Has(id) {
			return fmt.Errorf("%s is protected, and forgetting it would end that; take protect off it, and apply that alone first", id)
		}
		j := s.newJournal()
		refs := forget(j, id, record, oldOnly)
		unlock, err := j.Lock(ctx, s.request.LockTimeout, s.out) // which saves the edits
		if err == nil {
			released = refs
			unlock()
		}
		return err
	})
	return released, err
}

// forget drops a resource's entries from the journal, and returns what they were for.
func forget(j *journal.Journal, id string, record *state.Resource, oldOnly bool) (refs []ObjectRef) {
	for _, entry := range list.Filter(record.Objects, func(entry *state.Entry) bool { return entry.Old || !oldOnly }) {
		j.Forget(id, model.IDOf(entry))
		refs = append(refs, refOf(entry.Key, entry.Version))
	}
	for _, entry := range list.Filter(record.Cloud, func(entry state.CloudEntry) bool { return entry.Old || !oldOnly }) {
		j.ForgetCloud(id, entry)
		refs = append(refs, ObjectRef{Kind: entry.Type, Name: entry.Name})
	}
	if !oldOnly {
		j.Retire(id)
	}
	return refs
}
