package applier

import (
	"context"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/observe"
	"github.com/alchemy/alchemy/internal/state"
)

// recogniseRestored gives a state that came back from a backup the UIDs of the objects that came back with it.
// The run's first save records them, so an object that someone replaces later is told apart again.
func (s *session) recogniseRestored(ctx context.Context) error {
	record := s.recorded.State
	var entries []*state.Entry
	var sought []state.Entry
	for _, resource := range record.Resources {
		for _, entry := range resource.Objects {
			if entry.Cluster == s.home.Label && entry.UID != "" {
				entries, sought = append(entries, entry), append(sought, *entry)
			}
		}
	}
	found, err := observe.Observer{Recorded: s.recorded, Clusters: s.clusters, Out: s.out}.Find(ctx, sought)
	for _, entry := range entries {
		switch f := found[model.IDOf(entry)]; {
		case f.Err != nil:
			entry.Sending = true // its UID is unknown, as after a kill, so its field managers decide
		case f.Live != nil && record.Restored.Includes(f.Live):
			entry.UID = string(f.Live.GetUID())
		}
	}
	return err
}
