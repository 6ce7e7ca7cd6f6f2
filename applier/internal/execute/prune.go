package execute

import (
	"context"
	"sync"
	"time"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
)

// manyWrites is how often a run writes the whole state before it stops doing so for each resource that prunes.
const manyWrites = 10

// prunes are the removals that run when their resources are applied.
type prunes struct {
	byResource map[string][]*model.Removal
	// ahead is the one write that announces those whose turn is still to come, and err how it ended.
	ahead sync.Once
	err   error
}

func prunesOf(changes *model.ChangeSet) *prunes {
	p := &prunes{byResource: map[string][]*model.Removal{}}
	for _, r := range list.Filter(changes.Resources, (*model.ResourceChange).Proceeds) {
		p.byResource[r.ID] = r.Prunes()
	}
	return p
}

// preparePrunes keeps a long run from writing the state at each turn. With pending resources, prunes wait for the final prune anyway.
func (r *remover) preparePrunes(ctx context.Context, removals []*model.Removal) error {
	due := list.Filter(removals, func(m *model.Removal) bool {
		return r.prunes.byResource[m.Resource] != nil && !m.Entry.Old && r.mayDelete(m)
	})
	if len(due) == 0 || r.Journal.Writes() < manyWrites || r.Wanted.Uncertain() {
		return nil
	}
	r.prunes.ahead.Do(func() { r.prunes.err = r.announceAhead(ctx) })
	// However long ago they were announced, the guard looks at the other stacks again.
	r.setAnnounced(list.Filter(list.Map(due, r.statusOf), func(s *removalStatus) bool { return !r.announcedAt(s).IsZero() }))
	return r.prunes.err
}

// announceAhead leaves out what can hold data, and what another stack has too: those entries protect their objects until their turn.
func (r *remover) announceAhead(ctx context.Context) error {
	others, err := r.Guard.Neighbours.Since(ctx, time.Now())
	if err != nil || others.Forbidden || others.Unreadable != nil {
		return err
	}
	var early []*model.Removal
	for _, removals := range r.prunes.byResource {
		early = append(early, list.Filter(removals, func(m *model.Removal) bool { return !m.ID.CanLoseData() && len(others.On(m.ID)) == 0 })...)
	}
	return r.announce(ctx, early)
}
