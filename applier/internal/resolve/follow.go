package resolve

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/lookups"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// change is an object that the run creates, updates or deletes.
type change struct {
	id model.ObjectID
	// resource is "" if the object goes at the end of the run, with a resource that has left the stack.
	resource string
	// apis are those that come or go with it.
	apis []string
	// onlyDrift means that it is as recorded, unless someone has edited it.
	onlyDrift bool
}

// followLookups has each chart rendered again after the resources that change what it asks the cluster about.
// Such a chart may change its own objects in turn.
func (s *survey) followLookups(ctx context.Context) error {
	if s.resolver.Request.AsApplied {
		return nil
	}
	charts := list.Filter(s.resources, func(r *model.Resource) bool { return r.Spec.Chart != nil && r.IsSelected() })
	unrecorded := map[string]*state.Render{}
	for len(charts) > 0 {
		changes, err := s.changes(ctx)
		if err != nil || len(changes) == 0 {
			return err
		}
		s.learnQuestions(ctx, charts, changes, unrecorded)
		causes := map[string][]change{}
		var outdated []*model.Resource
		for _, r := range charts {
			d := s.of(r)
			causes[r.ID] = affecting(d, cmp.Or(d.questions(), unrecorded[r.ID]), changes)
			if len(causes[r.ID]) > 0 && !r.Outdated && (d.Scope != model.Whole || d.Release != nil && d.Release.SameObjects) {
				r.Scope, r.Outdated, outdated = model.Whole, true, append(outdated, r)
			}
		}
		if err := s.desire(ctx, outdated); err != nil {
			return err
		}
		settled := true
		for _, r := range charts {
			settled = !s.of(r).follow(causes[r.ID]) && settled
		}
		if settled {
			break
		}
	}
	return nil
}

// follow has a chart planned again after the changes, and reports whether that is new.
func (d *resolved) follow(causes []change) (isNew bool) {
	if len(causes) == 0 || d.Release == nil {
		return false
	}
	if isNew = !d.Release.MayChange || d.Outdated && len(d.ReadsFrom) == 0 && causes[0].resource != ""; d.Record != nil && isNew {
		d.Note("it is rendered again after the change to %s, which it asks the cluster about", causes[0].id.Key)
	}
	d.Tentative, d.Release.MayChange = true, true
	for _, cause := range list.Filter(causes, func(c change) bool { return c.resource != "" }) {
		d.ReadsFrom = list.AppendOnce(d.ReadsFrom, cause.resource)
	}
	return isNew
}

func affecting(d *resolved, asked *state.Render, changes []change) []change {
	if !lookups.Any(asked) {
		return nil
	}
	return list.Filter(changes, func(c change) bool {
		return c.resource != d.ID && c.id.Cluster == d.Cluster.Label && (!c.onlyDrift || d.Scope == model.Whole) &&
			(lookups.Finds(asked, c.id.Key) || lookups.Tests(asked, c.apis))
	})
}

// learnQuestions renders the unchanged charts that have no record of their questions, if their text suggests that they have any.
func (s *survey) learnQuestions(ctx context.Context, charts []*model.Resource, changes []change, learnt map[string]*state.Render) {
	changesAPIs := slices.ContainsFunc(changes, func(c change) bool { return len(c.apis) > 0 })
	mayAsk := func(file schema.File) bool {
		return bytes.Contains(file.Data, []byte("lookup ")) || changesAPIs && bytes.Contains(file.Data, []byte(".APIVersions"))
	}
	unknown := list.Filter(charts, func(r *model.Resource) bool {
		return s.of(r).questions() == nil && learnt[r.ID] == nil && !r.Writes() && slices.ContainsFunc(r.Spec.Chart.Files, mayAsk)
	})
	for n, d := range parallel.Map(unknown, func(r *model.Resource) *resolved { return s.resolver.renderAsApplied(ctx, *r) }) {
		learnt[unknown[n].ID] = cmp.Or(d.questions(), &state.Render{})
	}
}

// changes lists what the run changes, as far as is known.
func (s *survey) changes(ctx context.Context) (changes []change, err error) {
	r := s.resolver
	wanted, planned := map[model.ObjectID]bool{}, map[string]bool{}
	for _, d := range s.all() {
		planned[d.ID] = true
		for _, id := range d.Wants() {
			wanted[id] = true
		}
		for _, o := range d.Objects {
			entry, live := r.Recorded.Entry(o.ID), s.live[o.ID]
			differs := d.Tentative || !model.Exists(live) || entry == nil || entry.Digest != o.Digest
			if d.Scope != model.Whole && (!o.Recheck || !model.Exists(live) && o.IsTransient()) || !differs && entry.LiveDigest == r.Recorded.LiveDigest(o.ID.Key, o.Digest, live) {
				continue
			}
			c := change{id: o.ID, resource: d.ID, apis: lookups.APIsOf(o.ID.Key, o.Defines), onlyDrift: !differs || d.Scope != model.Whole && model.Exists(live)}
			if o.Defines != nil {
				served, err := r.Clusters.Of(d.ID).Client.APIs(ctx)
				if err != nil {
					return nil, err
				}
				if served.ServesAll(o.Defines) {
					c.apis = nil
				}
			}
			changes = append(changes, c)
		}
		for _, entry := range list.Filter(d.Entries(), func(*state.Entry) bool { return d.Pending }) {
			changes = append(changes, change{id: model.IDOf(entry), resource: d.ID})
		}
	}
	for _, id := range list.Filter(r.Recorded.IDs(), func(id string) bool { return planned[id] || r.Request.CoversWholeStack() }) {
		for _, entry := range list.Filter(r.Recorded.Resources[id].Objects, func(e *state.Entry) bool { return !wanted[model.IDOf(e)] && !e.Keep && !e.Deferred }) {
			c := change{id: model.IDOf(entry), apis: lookups.APIsOf(entry.Key, entry.Defines)}
			if planned[id] {
				c.resource = id
			}
			changes = append(changes, c)
		}
	}
	return changes, nil
}

// recordAnswers notes which of the stack's objects a chart saw. resources are the records as they were at its render.
func (r *Resolver) recordAnswers(d *model.DesiredResource, resources map[string]*state.Resource) {
	if d.Release != nil {
		d.Release.Render.Answers = lookups.Answers(r.Recorded, resources, d.ID, d.Cluster.Label, d.Release.Render)
	}
}
