package applier

import (
	"context"
	"sync"

	"github.com/alchemy/alchemy/applier/internal/history"
	"github.com/alchemy/alchemy/schema"
)

// lastSent reads the history once, when a chart is first needed as it was deployed.
type lastSent struct {
	session  *session
	once     sync.Once
	restored *history.Restored
	err      error
}

// read gives nil if there is no history.
func (l *lastSent) read(ctx context.Context) (*history.Restored, error) {
	s := l.session
	l.once.Do(func() { l.restored, l.err = history.LastSent(ctx, s.revisions(), s.recorded, s.request.Stack) })
	return l.restored, l.err
}

func (l *lastSent) plan(ctx context.Context) (*schema.Plan, error) {
	restored, err := l.read(ctx)
	if restored == nil {
		return nil, err
	}
	return restored.Plan, nil
}
