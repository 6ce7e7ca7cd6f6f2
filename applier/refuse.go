package applier

import (
	"context"

	"github.com/alchemy/alchemy/applier/internal/advise"
	"github.com/alchemy/alchemy/applier/internal/model"
)

// refusals are those of Options.Refuse. A rollback is exempt, so that the one after a failure can run.
func (s *session) refusals(changes *Changes) []string {
	if !s.hasOwnRefusals() {
		return nil
	}
	return s.options.Refuse(changes)
}

func (s *session) hasOwnRefusals() bool {
	return s.options.Refuse != nil && s.request.Deploys && s.request.RestoredRevision == 0
}

// refuseLate applies Options.Refuse to a resource that was planned again.
func (s *session) refuseLate(ctx context.Context, changes *model.ChangeSet) error {
	if !s.hasOwnRefusals() {
		return nil
	}
	shown, _ := describer{&s.out.Masker}.changes(s.request.Stack, advise.Add(ctx, s.clusters, changes))
	return (&model.ChangeSet{Refusals: s.refusals(shown)}).Refusal()
}
