package applier

import (
	"context"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/owners"
	"github.com/alchemy/alchemy/internal/state/revision"
)

// checkOwners refuses the changes that need --take-over.
func (p *pipeline) checkOwners(ctx context.Context, changes *model.ChangeSet) (*model.ChangeSet, error) {
	return owners.Check(p.ownersInput(ctx), changes)
}

func (p *pipeline) ownersInput(ctx context.Context) owners.Input {
	s := p.session
	return owners.Input{
		Request: s.request, Recorded: s.recorded,
		Others: func() (*model.Others, error) { return p.observer.Neighbours.About(ctx) },
		ForeignRepository: func() (last, current string) {
			recorded := s.recorded.History.Repository
			if recorded.Origin == "" {
				return "", ""
			}
			local := revision.RepositoryOf(ctx, s.dir)
			if local.Origin == "" || revision.SameRepository(ctx, s.dir, local, recorded) {
				return "", ""
			}
			return recorded.Origin, local.Origin
		},
	}
}
