package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/revision"
	"github.com/alchemy/alchemy/schema"
)

// ownPackSize is the size from which a resource has a pack to itself, so that it does not keep small ones' pack alive, nor they its.
const ownPackSize = 64 << 10

// packing works out what a revision holds, and which of that is not stored yet.
type packing struct {
	in      Input
	entries []entry
	// own names the revision's own pack. packs has it and the other new ones.
	own   string
	packs map[string]*revision.Pack
}

// entry is one resource of the revision. It has either content, a form that is carried over, or neither if it is unknown.
type entry struct {
	revision.Entry
	content *content
	// applied means that the state's record will stand for this form.
	applied bool
}

type content struct {
	bare                *schema.Resource
	files               []schema.File
	digest, chartDigest string
	large               bool
}

// newPacking lists what the stack will be: after --only, the resources outside it stay as they were applied.
func newPacking(in Input) *packing {
	p := &packing{in: in, packs: map[string]*revision.Pack{}}
	planned := map[string]bool{}
	for _, r := range in.Changes.Resources {
		planned[r.ID] = true
		switch {
		case r.Scope != model.Unselected:
			e := revision.Entry{ID: r.ID, Kind: r.Spec.Kind, Cluster: r.Cluster.Label}
			p.entries = append(p.entries, entry{e, contentOf(in.Recorded, r.Spec), !r.Writes() || r.Proceeds()})
		case r.Record.AppliedForm() == nil && in.Values.SameAsApplied(r.Spec):
			e := revision.Entry{ID: r.ID, Kind: r.Spec.Kind, Cluster: r.Record.Cluster}
			p.entries = append(p.entries, entry{e, contentOf(in.Recorded, r.Spec), true})
		case r.Record != nil:
			p.entries = append(p.entries, carried(r.ID, r.Record))
		}
	}
	for _, id := range in.Recorded.IDs() {
		if !planned[id] && !in.Request.CoversWholeStack() {
			p.entries = append(p.entries, carried(id, in.Recorded.Resources[id]))
		}
	}
	return p
}

func carried(id string, record *state.Resource) entry {
	return entry{Entry: revision.Entry{ID: id, Kind: record.Kind, Cluster: record.Cluster, Form: record.AppliedForm()}}
}

func contentOf(recorded *model.Recorded, spec *schema.Resource) *content {
	c := &content{}
	c.bare, c.files = revision.Bare(spec)
	encoded, _ := json.Marshal(c.bare) // a plan survives a trip through JSON
	c.digest, c.large = recorded.DigestOf(encoded), len(encoded) >= ownPackSize
	var parts [][]byte
	for _, file := range c.files {
		parts = append(parts, fmt.Appendf(nil, "%q %d", file.Name, len(file.Data)), file.Data)
	}
	if len(parts) > 0 {
		c.chartDigest = recorded.DigestOf(parts...)
	}
	return c
}

// place gives each entry its form. It relies on no pack that is missing or edited, so a damaged history heals.
func (p *packing) place(number int, listing revision.Listing) {
	stored := listing.Holdings()
	forms := slices.Clone(p.in.Reusable)
	for _, record := range p.in.Recorded.Resources {
		forms = append(forms, record.Form)
	}
	for _, form := range forms {
		for _, part := range list.Filter(form.Parts(), func(part state.Stored) bool { return listing.Sound(part.Pack) }) {
			stored[part.Digest] = part.Pack
		}
	}
	p.own = revision.NewName(number)
	p.packs[p.own] = &revision.Pack{Resources: map[string]*schema.Resource{}}
	store := func(digest string, alone bool, pack revision.Pack) state.Stored {
		switch {
		case stored[digest] != "":
		case alone:
			stored[digest] = revision.NewName(number)
			p.packs[stored[digest]] = &pack
		default:
			stored[digest] = p.own
			maps.Copy(p.packs[p.own].Resources, pack.Resources)
		}
		return state.Stored{Pack: stored[digest], Digest: digest}
	}
	for n := range p.entries {
		e, c := &p.entries[n], p.entries[n].content
		if c == nil {
			if slices.ContainsFunc(e.Form.Parts(), func(part state.Stored) bool { return !listing.Sound(part.Pack) }) {
				e.Form = nil
			}
			continue
		}
		e.Form = &state.Form{Resource: store(c.digest, c.large, revision.Pack{Resources: map[string]*schema.Resource{c.digest: c.bare}})}
		if c.chartDigest != "" {
			e.Form.Chart = store(c.chartDigest, true, revision.Pack{Charts: map[string][]schema.File{c.chartDigest: c.files}})
		}
	}
}

// names lists the packs that the revision needs, its own first.
func (p *packing) names() []string {
	others := map[string]bool{}
	for _, e := range p.entries {
		for _, part := range e.Form.Parts() {
			others[part.Pack] = true
		}
	}
	delete(others, p.own)
	return append([]string{p.own}, slices.Sorted(maps.Keys(others))...)
}

func (p *packing) appliedForms() map[string]*state.Form {
	forms := map[string]*state.Form{}
	for _, e := range list.Filter(p.entries, func(e entry) bool { return e.applied }) {
		forms[e.ID] = e.Form
	}
	return forms
}

func (p *packing) write(ctx context.Context, store revision.Store, origin revision.Origin, secretParams []string) error {
	header := &revision.Revision{Origin: origin, Plan: *p.in.Plan, Changes: countChanges(p.in.Changes), Clusters: map[string]state.Cluster{}}
	header.Plan.Resources, header.Plan.Params = nil, maskParams(p.in.Plan.Params, secretParams, &p.in.Out.Masker)
	for _, e := range p.entries {
		header.Resources, header.Clusters[e.Cluster] = append(header.Resources, e.Entry), p.in.Clusters.Record(e.Cluster)
	}
	p.packs[p.own].Revision = header
	return cmp.Or(parallel.Map(slices.Collect(maps.Keys(p.packs)), func(name string) error {
		holds, pack := "", p.packs[name]
		if name != p.own {
			holds = slices.AppendSeq(slices.Collect(maps.Keys(pack.Charts)), maps.Keys(pack.Resources))[0]
		}
		return store.Write(ctx, name, holds, *pack)
	})...)
}

func countChanges(changes *model.ChangeSet) map[string]int {
	counts := map[string]int{}
	for _, r := range changes.Resources {
		if r.Action() == model.None && r.Actionable() {
			counts[string(model.Update)]++
		}
		counts[string(r.Action())]++
	}
	for _, d := range changes.Departed {
		counts[string(d.Action())]++
	}
	delete(counts, string(model.None))
	return counts
}

// planDigest is the same for the same files and params.
func planDigest(recorded *model.Recorded, plan *schema.Plan) string {
	lines := list.Map(plan.Resources, func(r schema.Resource) string { return r.ID + " " + r.Fingerprint + "\n" })
	slices.Sort(lines)
	return recorded.DigestOf([]byte(strings.Join(lines, "")))
}
