package guard

import (
	"slices"

	"github.com/alchemy/alchemy/applier/internal/cascade"
	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// Planned says what a ChangeSet deletes, and what it leaves. Each delete is checked against all of it.
type Planned struct {
	rules    keep.Rules
	run      *cascade.Run
	removals []*model.Removal
	// kept has the objects that the plan shows as kept, and recreated those that are deleted although they are wanted.
	kept, recreated map[model.ObjectID]bool
}

// Index prepares a ChangeSet for checking deletes.
func (g Guard) Index(changes *model.ChangeSet) *Planned {
	p := &Planned{rules: g.Rules, run: cascade.NewRun(), removals: changes.Removals(), kept: map[model.ObjectID]bool{}, recreated: map[model.ObjectID]bool{}}
	p.run.Stays = p.stays
	own := map[model.ObjectID]cascade.Own{}
	for _, record := range g.Recorded.Resources {
		for _, entry := range record.Objects {
			own[model.IDOf(entry)] = cascade.Own{Version: entry.Version}
		}
	}
	for _, m := range p.removals {
		if m.Live != nil {
			own[m.ID] = cascade.Own{Version: m.Ref.Version, Live: m.Live}
		}
		if g.deletes(m) {
			p.run.Delete(m.ID, m.Live)
		}
		p.kept[m.ID] = p.kept[m.ID] || (m.Kept.Applies() && m.Kept.Cause != model.StillWanted)
	}
	for _, r := range changes.Resources {
		for _, o := range r.Objects {
			own[o.ID] = cascade.Own{Version: o.Version, Live: o.Live}
			if o.Action == model.Recreate {
				p.recreated[o.ID] = true
				p.run.Delete(o.ID, o.Live)
			}
		}
	}
	for id, o := range own {
		o.ID, o.Guarded = id, p.guards(id, nil)
		o.Stays = o.Guarded || g.Wanted.Has(id)
		p.run.Own = append(p.run.Own, o)
	}
	slices.SortFunc(p.run.Own, func(a, b cascade.Own) int { return a.ID.Compare(b.ID.Key) })
	return p
}

// deletes asks the rules again, since a resource that was pending may want the object after all.
func (g Guard) deletes(m *model.Removal) bool {
	return m.Deletes() && !g.Reason(keep.ForRemoval(m), nil).Applies()
}

// stays reports whether an object is meant to outlive the run.
func (p *Planned) stays(id model.ObjectID, live *kube.Object) bool {
	isReplaced := p.recreated[id] && p.run.Deletes(live)
	return !isReplaced && (p.rules.Wanted.Has(id) || p.guards(id, live))
}

// guards reports whether an object is protected, retained or shown as kept. live may be nil.
func (p *Planned) guards(id model.ObjectID, live *kube.Object) bool {
	return p.kept[id] || p.rules.Protector(id) != "" || p.rules.IsRetained(id, live)
}
