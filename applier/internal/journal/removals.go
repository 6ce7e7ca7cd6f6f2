package journal

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Retain records the wish to keep an object before anything else can happen, since only the file has said so yet.
func (j *Journal) Retain(removals []*model.Removal) {
	j.edit(func() {
		for _, m := range removals {
			if m.Entry.Keep {
				j.keep(m.Resource, m.ID)
			}
		}
	})
}

// keep retains an entry until its resource is next applied, which then says for itself whether to.
func (j *Journal) keep(resource string, id model.ObjectID) {
	if entry := j.entries[id][resource]; entry != nil && !entry.Keep {
		entry.Keep, j.records[resource].ExtraKeep = true, true
	}
}

// MarkLeaving marks an entry as leaving, which other stacks must see before the object is deleted.
// volumes are those of state.Entry.
func (j *Journal) MarkLeaving(resource string, id model.ObjectID, volumes []string) {
	j.edit(func() {
		if entry := j.entries[id][resource]; entry != nil {
			entry.Phase, entry.Volumes = state.Leaving, volumes
			j.markIncomplete(resource, entry)
		}
	})
}

// MarkContentsLost has each resource applied again that has an object in one of these Namespaces, or of one of these CRDs' kinds.
func (j *Journal) MarkContentsLost(leaving []*model.Removal) {
	removed, kinds := map[model.ObjectID]bool{}, map[model.KindID]bool{}
	for _, m := range leaving {
		removed[m.ID] = true
		if m.Entry.Defines != nil {
			kinds[m.ID.DefinedKind(m.Entry.Defines)] = true
		}
	}
	j.edit(func() {
		for id, entries := range j.entries {
			if removed[id.NamespaceID()] || kinds[id.KindID()] {
				for resource, entry := range entries {
					j.markIncomplete(resource, entry)
				}
			}
		}
	})
}

// MarkLabelsLost has each resource applied again that leaves a Namespace to other owners, since they drop its labels before its entry goes.
func (j *Journal) MarkLabelsLost(removals []*model.Removal) {
	j.edit(func() {
		for _, m := range removals {
			if m.ID.Is(object.Namespace) && m.Kept.Cause == model.StillWanted {
				j.markIncomplete(m.Resource, &m.Entry)
			}
		}
	})
}

// markIncomplete keeps a resource that has lost part of itself from counting as unchanged.
func (j *Journal) markIncomplete(resource string, lost *state.Entry) {
	if record := j.records[resource]; !lost.Old {
		record.Reapply = cmp.Or(record.Reapply, state.Incomplete)
	}
}

// ClearLeaving takes back the mark from each entry whose delete did not come about, so that it protects its object again.
func (j *Journal) ClearLeaving() {
	j.edit(func() {
		for _, entries := range j.entries {
			for _, entry := range entries {
				if entry.Phase == state.Leaving {
					entry.Phase = ""
				}
			}
		}
	})
}

// Retire marks a resource as no longer applied, so that its record goes with its last entry.
func (j *Journal) Retire(resource string) {
	j.edit(func() {
		j.records[resource].Reapply = state.Removed
		if resource == schema.OutputsID {
			j.records[resource].Outputs = nil
		}
	})
}

// Handover is what goes with an entry to the object's other holders: the wish to retain it, and its resource's protection, if any.
type Handover struct{ Keep, Protection bool }

// TransferEntry drops the entry if another resource has one on the object: an object is deleted when its last entry goes.
func (j *Journal) TransferEntry(m *model.Removal, with Handover) (transferred bool) {
	j.edit(func() {
		own := cmp.Or(j.entries[m.ID][m.Resource], &m.Entry)
		for id, other := range j.entries[m.ID] {
			if id != m.Resource {
				transferred = true
				other.Sending, other.UID = other.Sending || own.Sending, cmp.Or(other.UID, own.UID)
				if with.Keep {
					j.keep(id, m.ID)
				}
				if giver := j.records[m.Resource]; with.Protection && giver != nil && giver.Protect {
					j.records[id].Protect = true
				}
			}
		}
		if transferred {
			j.drop(m.Resource, m.ID)
		}
	})
	return transferred
}

// Orphan records that an object is to stay, in case the run is killed after what shows the reason is gone.
func (j *Journal) Orphan(m *model.Removal) { j.edit(func() { j.keep(m.Resource, m.ID) }) }

// Defer keeps an entry whose object a pod still uses, for a later run to delete.
func (j *Journal) Defer(m *model.Removal) {
	j.edit(func() {
		if entry := j.entries[m.ID][m.Resource]; entry != nil {
			entry.Phase, entry.Deferred = "", true
		}
	})
}

// Reinstate records again an object that was deleted and is restored. uid is empty until it has been created.
func (j *Journal) Reinstate(m *model.Removal, uid string) {
	j.edit(func() {
		entry := j.put(m.Resource, *j.before.EntryBy(m.Resource, m.ID))
		entry.UID, entry.Sending, entry.LiveDigest, entry.Old = uid, uid == "", "", m.Entry.Old
	})
}

// KeepReplacement records what a StatefulSet is created again as, which must be saved before it is deleted.
func (j *Journal) KeepReplacement(id model.ObjectID, set *kube.Object) (err error) {
	j.edit(func() {
		var secret []string
		for _, entry := range j.entries[id] {
			secret = slices.Concat(secret, entry.Masked)
		}
		for _, entry := range j.entries[id] {
			entry.Replacement, err = json.Marshal(model.WithoutSecrets(set, secret))
		}
	})
	return err
}

// Forget drops the entry for an object that is gone, or orphaned.
func (j *Journal) Forget(resource string, id model.ObjectID) { j.edit(func() { j.drop(resource, id) }) }

func (j *Journal) drop(resource string, id model.ObjectID) {
	if entry := j.entries[id][resource]; entry != nil {
		j.markIncomplete(resource, entry)
		delete(j.entries[id], resource)
	}
}

// ForgetImage is saved before a cloud resource is removed, so that a later apply recreates it and its image.
func (j *Journal) ForgetImage(resource string) {
	j.edit(func() { j.records[resource].Reapply, j.records[resource].Image = state.Incomplete, nil })
}

// ForgetCloud drops the entry for something outside the cluster.
func (j *Journal) ForgetCloud(resource string, entry state.CloudEntry) {
	j.edit(func() { j.records[resource].Cloud = slices.DeleteFunc(j.records[resource].Cloud, entry.Same) })
}
