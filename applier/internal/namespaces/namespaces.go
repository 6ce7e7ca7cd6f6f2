// Package namespaces merges the copies of a Namespace that several resources or stacks declare. It sends no request.
package namespaces

import (
	"maps"
	"slices"
	"sync"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Merger gives every copy of a Namespace the labels and annotations of all of its owners.
// They have one field manager, so each would otherwise remove the others'.
type Merger struct {
	mu   sync.Mutex
	byID map[model.ObjectID]*sharedNamespace
}

type sharedNamespace struct {
	// owners are in the plan's order.
	owners []*namespaceOwner
	// dropDue means that an owner has left or changed its copy, so that labels may have to go.
	dropDue bool
	// rechecker sends the Namespace, if no resource would otherwise.
	rechecker string
	// sent has the paths of the labels and annotations that the stack has given it, before this run or in it.
	// unrecorded means that there may be more, since an earlier release did not record them.
	sent       []string
	unrecorded bool
}

// ReadOthers returns the other stacks' records of an object.
type ReadOthers func(model.ObjectID) (*model.Others, error)

// namespaceOwner is one resource's part in a Namespace.
type namespaceOwner struct {
	resource string
	// metadata is nil if it is not known, and comesLater says that it will be, when the resource is applied.
	metadata   map[string]any
	comesLater bool
	// newDigest is of its copy, if it has metadata that the state may not record yet.
	newDigest string
}

func namespacesOf(d *model.DesiredResource) []*model.DesiredObject {
	return list.Filter(d.Objects, func(o *model.DesiredObject) bool { return o.ID.Is(object.Namespace) })
}

// Input is a run's resources, once they are rendered.
type Input struct {
	Request   model.Request
	Recorded  *model.Recorded
	Resources []*model.DesiredResource
	Live      model.Live
	Others    ReadOthers
	// Render returns the objects of a resource that is unchanged, and so was not rendered.
	Render func(*model.DesiredResource) ([]*model.DesiredObject, error)
	// Recheck has an unchanged resource send one of those objects, and adds it to Live.
	Recheck func(*model.DesiredResource, *model.DesiredObject) error
}

// Merge works out each Namespace that the run sends, or that may have labels to drop.
func (s *Merger) Merge(in Input) error {
	s.byID = map[model.ObjectID]*sharedNamespace{}
	byResource, sent := map[string]*model.DesiredResource{}, map[model.ObjectID]bool{}
	for _, d := range in.Resources {
		byResource[d.ID] = d
		for _, o := range namespacesOf(d) {
			sent[o.ID] = sent[o.ID] || d.Scope == model.Whole || o.Recheck
		}
	}
	for _, d := range in.Resources {
		for _, id := range namespaceIDs(d) {
			if s.byID[id] == nil {
				s.byID[id] = newSharedNamespace(in, id, byResource)
			}
			shared := s.byID[id]
			if !sent[id] && !shared.dropDue {
				continue
			}
			copies, err := copiesOf(in, d, id)
			if err != nil {
				return d.Wrap(err)
			}
			shared.add(d, copies)
			if !sent[id] && len(copies) > 0 && !in.Request.AsApplied {
				sent[id], shared.rechecker = true, d.ID
				if err := in.Recheck(d, copies[0]); err != nil {
					return err
				}
			}
		}
	}
	for _, d := range in.Resources {
		for _, o := range namespacesOf(d) {
			if err := s.byID[o.ID].mergeInto(d, o, in.Live[o.ID], in.Others); err != nil {
				return err
			}
		}
	}
	return nil
}

// MergeReplanned does the same for a resource that is resolved when it is applied.
func (s *Merger) MergeReplanned(d *model.DesiredResource, live model.Live, recorded *model.Recorded, others ReadOthers) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, copies := range list.GroupBy(namespacesOf(d), func(o *model.DesiredObject) model.ObjectID { return o.ID }) {
		if s.byID[id] == nil {
			s.byID[id] = recordedNamespace(recorded, id)
		}
		shared := s.byID[id]
		shared.add(d, copies)
		for _, o := range copies {
			entry := recorded.EntryBy(d.ID, id)
			shared.dropDue = shared.dropDue || (d.Scope == model.Whole && entry != nil && entry.Digest != o.Digest)
			o.Recheck = o.Recheck || shared.rechecker == d.ID || shared.dropDue && d.Scope == model.Partial
			if err := shared.mergeInto(d, o, live[id], others); err != nil {
				return err
			}
		}
	}
	return nil
}

// CountsOn reports whether a resource is to drop labels from a Namespace, even if it turns out to be unchanged when it is planned again.
func (s *Merger) CountsOn(resource string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, shared := range s.byID {
		if shared.dropDue && slices.ContainsFunc(shared.owners, func(m *namespaceOwner) bool { return m.resource == resource }) {
			return true
		}
	}
	return false
}

// namespaceIDs lists the Namespaces that the resource declares, or may still declare.
func namespaceIDs(d *model.DesiredResource) []model.ObjectID {
	var ids []model.ObjectID
	for _, id := range d.Wants() {
		if id.Is(object.Namespace) && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func recordedNamespace(recorded *model.Recorded, id model.ObjectID) *sharedNamespace {
	shared := &sharedNamespace{}
	for _, entry := range recorded.EntriesFor(id) {
		shared.sent, shared.unrecorded = list.Union(shared.sent, entry.Metadata), shared.unrecorded || entry.Metadata == nil
	}
	return shared
}

func newSharedNamespace(in Input, id model.ObjectID, byResource map[string]*model.DesiredResource) *sharedNamespace {
	shared := recordedNamespace(in.Recorded, id)
	for _, recorded := range in.Recorded.EntriesFor(id) {
		d := byResource[recorded.Resource]
		switch {
		case recorded.Stale || recorded.Sending:
			shared.dropDue = true
		case d == nil:
			shared.dropDue = shared.dropDue || in.Request.CoversWholeStack()
		case !slices.Contains(namespaceIDs(d), id):
			shared.dropDue = true
		case d.Scope == model.Whole:
			changed := func(o *model.DesiredObject) bool {
				return o.ID == id && !o.Body.HasPlaceholders() && o.Digest != recorded.Digest
			}
			shared.dropDue = shared.dropDue || slices.ContainsFunc(d.Objects, changed)
		}
		if d == nil && !in.Request.CoversWholeStack() {
			shared.owners = append(shared.owners, &namespaceOwner{resource: recorded.Resource})
		}
	}
	return shared
}

// copiesOf returns a resource's copies of a Namespace, building them if it is unchanged. It has none if they are not known.
func copiesOf(in Input, d *model.DesiredResource, id model.ObjectID) ([]*model.DesiredObject, error) {
	objects := d.Objects
	if !d.Changed() && (d.Scope == model.Unchanged || len(objects) == 0) && d.IsSelected() {
		var err error
		if objects, err = in.Render(d); err != nil {
			return nil, err
		}
	}
	return list.Filter(objects, func(o *model.DesiredObject) bool { return o.ID.Is(object.Namespace) && o.ID.Name == id.Name }), nil
}

// add sets a resource's part, in place of what was known of it.
func (n *sharedNamespace) add(d *model.DesiredResource, copies []*model.DesiredObject) {
	owner := &namespaceOwner{resource: d.ID, comesLater: d.Tentative}
	if len(copies) > 0 && !slices.ContainsFunc(copies, func(o *model.DesiredObject) bool { return o.Body.HasPlaceholders() }) {
		owner.metadata = map[string]any{}
		for _, o := range copies {
			owner.metadata = fields.Overlay(owner.metadata, labelsAndAnnotations(o.Body.Content(), all))
		}
	}
	for _, o := range copies {
		n.sent = list.Union(n.sent, pathsIn(labelsAndAnnotations(o.Body.Content(), all)))
	}
	if d.Scope == model.Whole && len(owner.metadata) > 0 {
		owner.newDigest = copies[0].Digest
	}
	if i := slices.IndexFunc(n.owners, func(m *namespaceOwner) bool { return m.resource == d.ID }); i >= 0 {
		n.owners[i] = owner
	} else {
		n.owners = append(n.owners, owner)
	}
}

// mergeInto gives one copy the metadata of all. Live labels are dropped only when that is due and every owner is known,
// since they may be those of an owner outside --only.
func (n *sharedNamespace) mergeInto(d *model.DesiredResource, o *model.DesiredObject, live *kube.Object, others ReadOthers) (err error) {
	unknown := list.Filter(n.owners, func(m *namespaceOwner) bool { return m.metadata == nil && m.resource != d.ID })
	waits := slices.ContainsFunc(unknown, func(m *namespaceOwner) bool { return m.comesLater })
	d.Tentative = d.Tentative || waits
	switch {
	case waits || (n.dropDue && len(unknown) > 0):
		o.Labels = model.LabelsStale
	case n.dropDue:
		o.Labels = model.LabelsDropping
	}
	o.Metadata = n.metadataOf(o, len(unknown) == 0)
	merged := map[string]any{}
	if model.Exists(live) {
		if merged, err = n.liveMetadata(o, live, others); err != nil {
			return o.Wrap(err)
		}
	}
	merged = fields.Overlay(merged, object.Field[map[string]any](o.Body.Content(), "metadata"))
	o.Carries = map[string]string{}
	for _, owner := range n.owners {
		merged = fields.Overlay(merged, owner.metadata)
		if owner.newDigest != "" && owner.resource != d.ID {
			o.Carries[owner.resource] = owner.newDigest
		}
	}
	content := maps.Clone(o.Body.Content())
	content["metadata"] = merged
	o.Body = o.Body.WithContent(content)
	return nil
}

// metadataOf says what the state is to record of the labels and annotations that the stack sends.
func (n *sharedNamespace) metadataOf(o *model.DesiredObject, allOwnersKnown bool) (m model.NamespaceMetadata) {
	if !n.unrecorded {
		m.Ever = union(n.sent, nil)
	}
	if m.Applied = m.Ever; o.Labels == model.LabelsDropping || n.unrecorded && allOwnersKnown {
		m.Applied = union(pathsIn(labelsAndAnnotations(o.Body.Content(), all)), nil)
		for _, owner := range n.owners {
			m.Applied = union(m.Applied, pathsIn(owner.metadata))
		}
	}
	return m
}
