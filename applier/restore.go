package applier

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/alchemy/alchemy/applier/internal/history"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/observe"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/ssa"
	"github.com/alchemy/alchemy/internal/state"
)

// recogniseRestored gives a state that came back from a backup the UIDs of the objects that came back with it.
// The run's first save records them, so an object that someone replaces later is told apart again.
// An object that is missing, or cannot be read, may still come back with it.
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
		switch live := found[model.IDOf(entry)].Live; {
		case live == nil:
			entry.Awaits, entry.Restored = record.Restored, true
		case record.Restored.Includes(live) || model.IsOurs(entry, live):
			entry.UID, entry.Awaits, entry.Restored = string(live.GetUID()), nil, !model.ManagedByAlchemy(live)
		}
	}
	return err
}

// reclaimFields works out which fields are Alchemy's in the objects that were restored without their field managers.
// It sets their Reclaimed, and returns the live objects with those managers.
func (s *session) reclaimFields(ctx context.Context, desired *model.Desired, live model.Live) model.Live {
	var restored []*model.DesiredObject
	for _, r := range desired.Resources {
		restored = append(restored, list.Filter(r.Objects, func(o *model.DesiredObject) bool {
			entry, found := s.recorded.Entry(o.ID), live[o.ID]
			return entry != nil && entry.Restored && (r.Scope == model.Whole || o.Recheck) && o.Hook == nil && !o.Untouched &&
				model.Exists(found) && model.IsOurs(entry, found) && !model.ManagedByAlchemy(found)
		})...)
	}
	if len(restored) == 0 {
		return live
	}
	lastSent := s.lastSentOf(ctx, list.Filter(restored, func(o *model.DesiredObject) bool { return s.recorded.Entry(o.ID).Digest != o.Digest }))
	parallel.All(restored, func(o *model.DesiredObject) {
		last := cmp.Or(lastSent[o.ID], o)
		target := ssa.Object{Client: s.clusters.Of(o.Resource).Client.NoRetryOnForbidden().Lenient(func(string) {}), Ref: last.Ref}
		var err error
		if o.Reclaimed, err = target.TryReclaim(ctx, last.Body); err != nil && last != o {
			s.out.Warn(o.Resource, "%s was restored without its field managers, and keeps any field that is no longer sent: %v", o.ID.Key, err)
		}
	})
	live = maps.Clone(live)
	for _, o := range restored {
		if entries, err := o.Reclaimed.Entries(); err == nil && len(entries) > 0 {
			live[o.ID] = live[o.ID].DeepCopy()
			live[o.ID].SetManagedFields(entries)
		}
	}
	return live
}

// lastSentOf renders the objects again as they were last sent. It leaves out, with a warning, those that no revision has.
func (s *session) lastSentOf(ctx context.Context, objects []*model.DesiredObject) map[model.ObjectID]*model.DesiredObject {
	if len(objects) == 0 {
		return nil
	}
	last := map[model.ObjectID]*model.DesiredObject{}
	stored, err := history.LastSent(ctx, s.revisions(), s.recorded, s.request.Stack)
	if err == nil && stored != nil {
		earlier := *s
		earlier.clusters = s.clusters.Fork()
		earlier.request = model.Request{Mode: inspectMode, Stack: stored.Plan.Stack, Stored: stored.Stored, Suggest: s.request.Suggest}
		for _, o := range objects {
			earlier.request.Only = list.AppendOnce(earlier.request.Only, s.recorded.EntriesFor(o.ID)[0].Resource)
		}
		var desired *model.Desired
		if desired, _, err = earlier.newPipeline(stored.Plan, true).resolver.Resolve(ctx, stored.Plan); err == nil {
			for _, r := range desired.Resources {
				for _, o := range r.Objects {
					last[o.ID] = o
				}
			}
		}
	}
	for _, o := range list.Filter(objects, func(o *model.DesiredObject) bool { return last[o.ID] == nil }) {
		s.out.Warn(o.Resource, "%s was restored without its field managers, and keeps any field that is no longer sent: %v",
			o.ID.Key, cmp.Or(err, errors.New("no revision has it")))
	}
	return last
}
