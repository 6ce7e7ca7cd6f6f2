package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/revision"
	"github.com/alchemy/alchemy/schema"
)

// Transfer stores revision data again, for a state that receives another's records.
//
// A copy of the blobs would not do. Each stack deletes its keys when it no longer needs them,
// and what was safe beside the old state must be encrypted in another namespace.
type Transfer struct {
	From, To Store
	// Source and Target are the states as they were read, and StateNamespace is the target's.
	Source, Target *model.Recorded
	StateNamespace string
	// IDs are the resources that move. Split means that the source keeps its revisions.
	IDs   []string
	Split bool
}

// transfer is a Transfer under way. It reads everything before it writes.
type transfer struct {
	Transfer
	next *model.Recorded
	// contents has what has been read, or nil for a resource whose key is gone.
	contents  map[state.DataRef]*content
	revisions []movedRevision
}

type movedRevision struct {
	*revisionData
	entry  *state.Revision
	header revision.Revision
}

// Into makes next, which has received the records and any revisions, refer to data and keys of its own.
func (t Transfer) Into(ctx context.Context, next *state.State) error {
	run := &transfer{Transfer: t, next: &model.Recorded{State: next}, contents: map[state.DataRef]*content{}}
	next.History.Keys, next.History.Revisions = t.Target.History.Keys, slices.Clone(next.History.Revisions)
	if err := run.readRevisions(ctx); err != nil {
		return err
	}
	records, err := run.readRecords(ctx)
	if err != nil {
		return err
	}
	keys, err := run.createKeys(ctx, append(list.Map(run.revisions, func(r movedRevision) *revisionData { return r.revisionData }), records))
	if err != nil {
		return err
	}
	stored := map[string]string{}
	for _, r := range run.revisions {
		r.keys = keys
		r.place(r.entry.Number, stored)
		r.entry.Blobs, r.entry.Keys = r.names(), r.keyNames()
		if err := r.describe(r.header); err != nil {
			return err
		}
		if err := r.write(ctx, t.To.Store); err != nil {
			return err
		}
	}
	// A record may refer to data that no kept revision has.
	records.keys = keys
	records.place(next.History.Last, stored)
	for _, e := range records.entries {
		next.Resources[e.ID].DataRef = e.DataRef
	}
	return records.write(ctx, t.To.Store)
}

// readRevisions reads those that came from the source. One that is damaged stays in the list, with no data.
func (t *transfer) readRevisions(ctx context.Context) error {
	index, source := &t.next.History, t.Source.History
	// A stack that is split off gets its part of the latest revision, since drift checks and delete hooks need one.
	if latest := source.Latest(); t.Split && index.Last == 0 && latest != nil {
		first := *latest
		first.Number, first.Plan, first.RollbackTo, first.RolledBack = 1, "", 0, false
		*index = state.History{Keep: source.Keep, Last: 1, Revisions: []state.Revision{first}, SecretParams: source.SecretParams}
	}
	for n := range index.Revisions {
		entry := &index.Revisions[n]
		if len(entry.Blobs) == 0 || !slices.ContainsFunc(source.Revisions, func(r state.Revision) bool { return slices.Equal(r.Blobs, entry.Blobs) }) {
			continue
		}
		if err := t.readRevision(ctx, entry); errors.Is(err, revision.ErrLost) {
			entry.Blobs, entry.Keys = nil, nil
		} else if err != nil {
			return fmt.Errorf("revision %d: %w", entry.Number, err)
		}
	}
	return nil
}

func (t *transfer) readRevision(ctx context.Context, entry *state.Revision) error {
	header, err := t.From.Revision(ctx, entry)
	if err != nil {
		return err
	}
	if t.Split {
		header.Resources = list.Filter(header.Resources, func(e revision.Entry) bool { return slices.Contains(t.IDs, e.ID) })
		header.Changes, header.Message = nil, "moved from stack "+t.Source.Stack
	}
	data, err := t.read(ctx, header.Resources)
	if err != nil {
		return err
	}
	params := maps.Clone(header.Plan.Params)
	if err := t.From.openParams(ctx, header); err != nil {
		return err
	}
	// A param that was encrypted, and that nothing encrypts from now on, stays masked.
	data.protectParams(header.Plan.Params)
	for _, name := range data.params.names {
		params[name] = header.Plan.Params[name]
	}
	header.Plan.Params = params
	t.revisions = append(t.revisions, movedRevision{data, entry, *header})
	return nil
}

// readRecords reads the data of the records that are new to the target. If that is damaged, they have none.
func (t *transfer) readRecords(ctx context.Context) (*revisionData, error) {
	all := &revisionData{recorded: t.next}
	for _, id := range list.Filter(t.IDs, func(id string) bool { return t.Target.Resources[id] == nil }) {
		data, err := t.read(ctx, []revision.Entry{{ID: id, DataRef: t.Source.Resources[id].DataRef}})
		switch {
		case errors.Is(err, revision.ErrLost):
			all.entries = append(all.entries, storedResource{Entry: revision.Entry{ID: id}})
		case err != nil:
			return nil, fmt.Errorf("%s: %w", id, err)
		default:
			all.entries = append(all.entries, data.entries...)
		}
	}
	return all, nil
}

// read gives the entries their content. One whose key is gone keeps its reference, so that a rollback is still refused.
func (t *transfer) read(ctx context.Context, entries []revision.Entry) (*revisionData, error) {
	unread := list.Filter(entries, func(e revision.Entry) bool { return e.DataRef != nil && t.contents[*e.DataRef] == nil })
	refs := list.Map(unread, func(e revision.Entry) *state.DataRef { return e.DataRef })
	keys, failures := t.From.Keys.read(ctx, slices.Concat(list.Map(refs, (*state.DataRef).KeyNames)...))
	for n, e := range unread {
		for _, name := range e.DataRef.KeyNames() {
			if err := failures[name]; isGone(err) {
				refs[n] = nil
			} else if err != nil {
				return nil, err
			}
		}
	}
	specs, err := t.From.Resources(ctx, refs, keys, "")
	if err != nil {
		return nil, err
	}
	for n, spec := range specs {
		if spec != nil {
			t.contents[*refs[n]] = newContent(t.next, spec, t.namespacesOf(spec, refs[n]))
		}
	}
	return &revisionData{recorded: t.next, entries: list.Map(entries, func(e revision.Entry) storedResource {
		return storedResource{Entry: e, content: t.contents[*cmp.Or(e.DataRef, &state.DataRef{})]}
	})}, nil
}

// namespacesOf lists the Namespaces whose keys a stored resource needs beside the target's state.
func (t *transfer) namespacesOf(spec *schema.Resource, ref *state.DataRef) []model.ObjectID {
	old, namespaces := t.Source.StateNamespace, sets.New[model.ObjectID]()
	for _, name := range ref.KeyNames() {
		key, _ := t.From.Keys.find(name)
		namespaces.Insert(t.From.Keys.namespaceOf(key))
	}
	if mayHoldSecretIn(old.Name, spec, t.Source.Resources[spec.ID]) {
		namespaces.Insert(old)
	}
	return namespaces.Delete(model.ObjectID{Cluster: old.Cluster, Key: object.NamespaceKey(t.StateNamespace)}).UnsortedList()
}

// createKeys returns the target's key for each namespace that the data needs. A move that is repeated after a kill finds those that it created.
func (t *transfer) createKeys(ctx context.Context, all []*revisionData) (map[model.ObjectID]sealingKey, error) {
	needed := sets.New(slices.Concat(list.Map(all, (*revisionData).namespaces)...)...)
	keyring := Keyring{t.From.Keys.Clusters, t.next.History.Keys}
	keys := keyring.forSealing(ctx, needed.UnsortedList(), func(namespace model.ObjectID) string {
		move := fmt.Appendln(nil, t.Source.Stack, t.Source.Stage, t.Source.History.Last, t.StateNamespace, t.Target.History.Last, namespace.Cluster, namespace.Name)
		return revision.KeyName(t.next.Stack, t.next.Stage, t.next.Key.DigestOf(move))
	})
	for namespace, k := range keys {
		if !k.isNew {
			continue
		}
		err := keyring.create(ctx, k, t.next.Stack, t.next.Stage)
		if err == nil {
			k.key, err = keyring.readOne(ctx, k.HistoryKey)
		}
		if err != nil {
			return nil, fmt.Errorf("creating their key, the Secret %s/%s: %w", k.Namespace, k.Name, err)
		}
		keys[namespace] = k
	}
	t.next.History.Keys = slices.Concat(t.next.History.Keys, refsOf(newOf(keys)))
	return keys, nil
}
