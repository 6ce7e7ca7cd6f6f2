package drift

import (
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/lookups"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/state"
)

// holdBack keeps a repair from writing what a chart rendered from one of the stack's objects that has drifted, or that was not checked.
func holdBack(in Input, findings []Finding) {
	drifted := list.Filter(findings, Finding.concernsLiveObject)
	isSelected := in.selection()
	unselected := entriesOf(in.Recorded, func(id string) bool { return !isSelected(id) })
	notes := map[string]string{}
	for _, r := range list.Filter(in.Desired.Resources, func(r *model.DesiredResource) bool { return r.Release != nil && !r.Release.SameObjects }) {
		if n := slices.IndexFunc(drifted, func(f Finding) bool { return asksAbout(r, f.Entry) }); n >= 0 {
			notes[r.ID] = fmt.Sprintf("its chart asks the cluster about %s, which must be repaired first", drifted[n].Entry.Key)
		} else if n := slices.IndexFunc(unselected, func(h model.ResourceEntry) bool { return asksAbout(r, h.Entry) }); n >= 0 {
			notes[r.ID] = fmt.Sprintf("its chart asks the cluster about %s, which was not checked: add %s to --only", unselected[n].Key, unselected[n].Resource)
		}
	}
	for n, f := range findings {
		if note := notes[f.Resource]; note != "" && f.Err == nil && !f.restoresLastSent() {
			findings[n].Note, findings[n].Repairable, findings[n].HeldBack = note, false, true
		}
	}
}

// concernsLiveObject is false for an object that is only rendered now, or no longer.
func (f Finding) concernsLiveObject() bool {
	return f.Err != nil || f.Change != nil || f.Missing && f.Entry.UID != ""
}

func (f Finding) restoresLastSent() bool { return f.Change != nil && f.Change.Digest == f.Entry.Digest }

// asksAbout reports whether a chart looks up another resource's object, or tests for an API that it brings.
// The last applied render counts too, since this one may have failed, or taken another branch.
func asksAbout(r *model.DesiredResource, entry *state.Entry) bool {
	asks := func(render *state.Render) bool {
		return render != nil && (lookups.Finds(render, entry.Key) || lookups.Tests(render, lookups.APIsOf(entry.Key, entry.Defines)))
	}
	isOwn := func(own *state.Entry) bool { return model.IDOf(own) == model.IDOf(entry) }
	return r.Release != nil && entry.Cluster == r.Cluster.Label && (asks(r.Release.Render) || asks(r.Record.LastRender())) && !slices.ContainsFunc(r.Entries(), isOwn)
}

// AffectsCharts reports whether a chart may render differently once the object of a finding is repaired.
func AffectsCharts(in Input, f Finding) bool {
	return slices.ContainsFunc(in.Desired.Resources, func(r *model.DesiredResource) bool { return asksAbout(r, f.Entry) })
}
