package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/revision"
	"github.com/alchemy/alchemy/schema"
)

// ownBlobSize is the size from which a resource has a blob to itself, so that it does not keep small ones' blob alive, nor they its.
const ownBlobSize = 64 << 10

// revisionData works out what a revision holds, and which of that is not stored yet.
type revisionData struct {
	recorded *model.Recorded
	entries  []storedResource
	params   params
	// own names the revision's own blob. blobs has it and the other new ones.
	own   string
	blobs map[string]*revision.Blob
	// keys are by Namespace. toSeal has the content that write encrypts.
	keys   map[model.ObjectID]sealingKey
	toSeal []sealing
}

// sealing is one resource or chart that goes into a blob encrypted.
type sealing struct {
	blob, digest string
	content      revision.Blob
	keys         []revision.Key
}

// storedResource is one resource of the revision. It has either content, a reference that is carried over, or neither if it is unknown.
type storedResource struct {
	revision.Entry
	content *content
	// applied means that the state's record will refer to it.
	applied bool
}

type content struct {
	bare                *schema.Resource
	files               []schema.File
	digest, chartDigest string
	large               bool
	// namespaces are those whose keys it is encrypted with.
	namespaces []model.ObjectID
}

// newRevisionData lists what the stack will be: after --only, the resources outside it stay as they were applied.
func newRevisionData(in Input) *revisionData {
	p := &revisionData{recorded: in.Recorded}
	contentOf := func(r *model.ResourceChange, clusterLabel string) *content {
		return newContent(in.Recorded, r.Spec, secretNamespaces(in, r, clusterLabel))
	}
	planned := map[string]bool{}
	for _, r := range in.Changes.Resources {
		planned[r.ID] = true
		switch {
		case r.Scope != model.Unselected:
			e := revision.Entry{ID: r.ID, Kind: r.Spec.Kind, Cluster: r.Cluster.Label}
			p.entries = append(p.entries, storedResource{e, contentOf(r, e.Cluster), !r.Writes() || r.Proceeds()})
		case r.Record.AppliedDataRef() == nil && in.Values.SameAsApplied(r.Spec):
			e := revision.Entry{ID: r.ID, Kind: r.Spec.Kind, Cluster: r.Record.Cluster}
			p.entries = append(p.entries, storedResource{e, contentOf(r, e.Cluster), true})
		case r.Record != nil:
			p.entries = append(p.entries, carried(r.ID, r.Record))
			p.params.protect(in.Plan.Params, r.Spec, secretNamespaces(in, r, r.Record.Cluster))
		}
	}
	for _, id := range in.Recorded.IDs() {
		if !planned[id] && !in.Request.CoversWholeStack() {
			p.entries = append(p.entries, carried(id, in.Recorded.Resources[id]))
		}
	}
	p.protectParams(in.Plan.Params)
	return p
}

func (p *revisionData) contents() []*content {
	return list.Filter(list.Map(p.entries, func(e storedResource) *content { return e.content }), func(c *content) bool { return c != nil })
}

func (p *revisionData) protectParams(values map[string]json.RawMessage) {
	for _, c := range p.contents() {
		p.params.protect(values, c.bare, c.namespaces)
	}
}

func carried(id string, record *state.Resource) storedResource {
	return storedResource{Entry: revision.Entry{ID: id, Kind: record.Kind, Cluster: record.Cluster, DataRef: record.AppliedDataRef()}}
}

func newContent(recorded *model.Recorded, spec *schema.Resource, namespaces []model.ObjectID) *content {
	c := &content{namespaces: namespaces}
	c.bare, c.files = revision.Bare(spec)
	encoded, _ := json.Marshal(c.bare) // a plan survives a trip through JSON
	c.digest, c.large = recorded.Key.DigestOf(encoded), len(encoded) >= ownBlobSize
	var parts [][]byte
	for _, file := range c.files {
		parts = append(parts, fmt.Appendf(nil, "%q %d", file.Name, len(file.Data)), file.Data)
	}
	if len(parts) > 0 {
		c.chartDigest = recorded.Key.DigestOf(parts...)
	}
	return c
}

// namespaces lists those whose keys the revision needs.
func (p *revisionData) namespaces() []model.ObjectID {
	needed := sets.New(p.params.namespaces...)
	for _, c := range p.contents() {
		needed.Insert(c.namespaces...)
	}
	return needed.UnsortedList()
}

// keysOf returns the keys of some namespaces, in the order in which they are used.
func (p *revisionData) keysOf(namespaces []model.ObjectID) (names []string, keys []revision.Key) {
	found := list.Map(namespaces, func(namespace model.ObjectID) sealingKey { return p.keys[namespace] })
	slices.SortFunc(found, func(a, b sealingKey) int { return cmp.Compare(a.Name, b.Name) })
	return list.Map(found, func(k sealingKey) string { return k.Name }), list.Map(found, func(k sealingKey) revision.Key { return k.key })
}

// keyNames lists the keys that the revision needs.
func (p *revisionData) keyNames() []string {
	names, _ := p.keysOf(p.params.namespaces)
	for _, e := range p.entries {
		names = append(names, e.DataRef.KeyNames()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// reuse returns the blob of each digest that is stored already, and forgets the carried references that are not.
// It relies on no blob that is missing or edited, so a damaged history heals.
func (p *revisionData) reuse(listing revision.Listing, reusable []*state.DataRef) (stored map[string]string) {
	stored = listing.Holdings()
	refs := slices.Clone(reusable)
	for _, record := range p.recorded.Resources {
		refs = append(refs, record.DataRef)
	}
	for _, ref := range refs {
		for _, part := range list.Filter(ref.Parts(), func(part state.Stored) bool { return listing.Sound(part.Blob) }) {
			stored[part.Digest] = part.Blob
		}
	}
	for n, e := range p.entries {
		if slices.ContainsFunc(e.DataRef.Parts(), func(part state.Stored) bool { return !listing.Sound(part.Blob) }) {
			p.entries[n].DataRef = nil
		}
	}
	return stored
}

// place says where each entry's content is stored, and adds what is new to stored.
func (p *revisionData) place(number int, stored map[string]string) {
	p.own, p.blobs = revision.NewName(number), map[string]*revision.Blob{}
	for n := range p.entries {
		e, c := &p.entries[n], p.entries[n].content
		if c == nil {
			continue
		}
		names, keys := p.keysOf(c.namespaces)
		e.DataRef = &state.DataRef{Keys: strings.Join(names, " ")}
		store := func(digest string, alone bool, content func(digest string) revision.Blob) state.Stored {
			if len(keys) > 0 { // the same content under other keys is other data
				digest = p.recorded.Key.DigestOf([]byte(digest), []byte(e.DataRef.Keys))
			}
			if stored[digest] == "" {
				if stored[digest] = p.own; alone {
					stored[digest] = revision.NewName(number)
				}
				p.add(sealing{stored[digest], digest, content(digest), keys})
			}
			return state.Stored{Blob: stored[digest], Digest: digest}
		}
		e.DataRef.Resource = store(c.digest, c.large, func(digest string) revision.Blob {
			return revision.Blob{Resources: map[string]*schema.Resource{digest: c.bare}}
		})
		if c.chartDigest != "" {
			e.DataRef.Chart = store(c.chartDigest, true, func(digest string) revision.Blob {
				return revision.Blob{Charts: map[string][]schema.File{digest: c.files}}
			})
		}
	}
}

// blob returns the new blob of that name.
func (p *revisionData) blob(name string) *revision.Blob {
	if p.blobs[name] == nil {
		p.blobs[name] = &revision.Blob{Resources: map[string]*schema.Resource{}, Charts: map[string][]schema.File{}, Sealed: map[string][]byte{}}
	}
	return p.blobs[name]
}

// add puts content in its blob. If it has keys, that is left to write, which runs beside the apply.
func (p *revisionData) add(s sealing) {
	if len(s.keys) > 0 {
		p.toSeal = append(p.toSeal, s)
		return
	}
	maps.Copy(p.blob(s.blob).Resources, s.content.Resources)
	maps.Copy(p.blob(s.blob).Charts, s.content.Charts)
}

// names lists the blobs that the revision needs, its own first.
func (p *revisionData) names() []string {
	others := map[string]bool{}
	for _, e := range p.entries {
		for _, part := range e.DataRef.Parts() {
			others[part.Blob] = true
		}
	}
	delete(others, p.own)
	return append([]string{p.own}, slices.Sorted(maps.Keys(others))...)
}

func (p *revisionData) appliedDataRefs() map[string]*state.DataRef {
	refs := map[string]*state.DataRef{}
	for _, e := range list.Filter(p.entries, func(e storedResource) bool { return e.applied }) {
		refs[e.ID] = e.DataRef
	}
	return refs
}

// describe gives the revision's own blob its header, with the entries as they were placed.
func (p *revisionData) describe(header revision.Revision) error {
	header.Resources = list.Map(p.entries, func(e storedResource) revision.Entry { return e.Entry })
	p.blob(p.own).Revision = &header
	names, keys := p.keysOf(p.params.namespaces)
	return header.SealParams(p.params.names, names, keys)
}

func (p *revisionData) write(ctx context.Context, store revision.Store) error {
	for _, s := range p.toSeal {
		sealed, err := revision.Seal(s.content, s.keys)
		if err != nil {
			return err
		}
		p.blob(s.blob).Sealed[s.digest] = sealed
	}
	return cmp.Or(parallel.Map(slices.Collect(maps.Keys(p.blobs)), func(name string) error {
		holds, blob := "", p.blobs[name]
		if name != p.own {
			holds = slices.Concat(slices.Collect(maps.Keys(blob.Charts)), slices.Collect(maps.Keys(blob.Resources)), slices.Collect(maps.Keys(blob.Sealed)))[0]
		}
		return store.Write(ctx, name, holds, *blob)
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
	for _, d := range changes.RemovedResources {
		counts[string(d.Action())]++
	}
	delete(counts, string(model.None))
	return counts
}

// planDigest is the same for the same files and params.
func planDigest(recorded *model.Recorded, plan *schema.Plan) string {
	lines := list.Map(plan.Resources, func(r schema.Resource) string { return r.ID + " " + r.Fingerprint + "\n" })
	slices.Sort(lines)
	return recorded.Key.DigestOf([]byte(strings.Join(lines, "")))
}
