package journal

import (
	"cmp"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/preserve"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Applying makes the journal's entries for what one resource declares.
type Applying struct {
	journal  *Journal
	resource *model.ResourceChange
}

// Applying returns the entries for a resource, as it is planned now.
func (j *Journal) Applying(r *model.ResourceChange) Applying { return Applying{j, r} }

func (a Applying) record() *state.Resource { return a.journal.records[a.resource.ID] }

func (a Applying) entry(id model.ObjectID) *state.Entry { return a.journal.entries[id][a.resource.ID] }

// Intend records what the resource is about to create, and that it is half applied until Commit.
// It reports whether that adds anything which must be saved before the first write.
func (a Applying) Intend() (mustSave bool) {
	r := a.resource
	a.journal.edit(func() {
		if a.record() == nil {
			a.journal.records[r.ID] = &state.Resource{Reapply: state.Unfinished}
		}
		a.record().Unready = a.record().Unready || r.Awaited
		if r.Scope == model.Whole {
			a.redefine()
		}
		if r.Refused != nil {
			return // what could not be read or tried is recorded when it is applied
		}
		for _, o := range r.Left {
			a.markSkipped(o)
		}
		for _, o := range r.Objects {
			earlier, intent := a.entry(o.ID), a.intentOf(o)
			mustSave = mustSave || earlier == nil || !earlier.Sending || earlier.Phase != intent.Phase || (o.Adopts && earlier.UID != intent.UID)
			mustSave = mustSave || intent.Replicas != nil
			a.journal.put(r.ID, intent)
			a.record().ExtraKeep = a.record().ExtraKeep || o.ExtraKeep
			overwrites := a.markOverwritten(o)
			mustSave = mustSave || overwrites
		}
	})
	return mustSave
}

// IntendOneOff records the hooks of a delete or a test. They are old from the start, and leave the resource as applied as it was.
func (a Applying) IntendOneOff() {
	a.journal.edit(func() {
		for _, o := range a.resource.Objects {
			earlier, intent := a.entry(o.ID), a.intentOf(o)
			// An old hook shows that a delete is unfinished, also if it is a Job that upgrades run too.
			intent.Old = earlier == nil || earlier.Old || earlier.Hook && o.ID.RunsOnce() && a.resource.Release.Event == model.OnDelete
			intent.Hook = earlier == nil || earlier.Hook
			a.journal.put(a.resource.ID, intent)
		}
	})
}

func (a Applying) redefine() {
	r, record := a.resource, a.record()
	record.Kind, record.Identity, record.Cluster, record.DependsOn = r.Spec.Kind, r.Spec.Identity, r.Cluster.Label, r.Spec.DependsOn
	record.SkipUnreachable, record.Reapply = r.Spec.SkipUnreachable, state.Unfinished
	record.Protect = record.Protect || r.Spec.Protect // until Commit
	record.NewIdentity, record.Health = r.NewIdentity, r.Spec.Health
	record.Ignore = r.IgnoreRules()
	// A secret that it no longer takes may live on in an old ReplicaSet, and must stay masked.
	record.Secrets = list.Union(record.Secrets, r.Secrets)
	if r.Replaces() {
		record.Release, record.Unready = nil, r.Awaited
		for _, before := range r.Record.Objects {
			if own := a.entry(model.IDOf(before)); own != nil {
				own.Old = true
			}
		}
	}
	// A hook that is not sent stays the resource's, also when its generation is new, and an idle one when its id is.
	for _, id := range r.HooksLeftOut {
		if own := a.entry(id); own != nil {
			own.Old = false
		}
	}
	for _, id := range slices.Concat(r.IdleHooks, r.KeptByLookup()) {
		if entries := slices.Collect(maps.Values(a.journal.entries[id])); len(entries) > 0 {
			a.journal.put(r.ID, *cmp.Or(a.entry(id), entries[0])).Old = false
		}
	}
	for n := range record.Cloud {
		record.Cloud[n].Old = true
	}
	for _, resource := range r.Cloud {
		entry := state.CloudEntry{Cluster: r.Cluster.Label, CloudResource: resource, Keep: r.Spec.Retain}
		record.Cloud = append(slices.DeleteFunc(record.Cloud, entry.Same), entry)
	}
}

// markSkipped has an object that is left as it is count as applied.
func (a Applying) markSkipped(o model.LeftObject) {
	entry := state.Entry{Cluster: o.ID.Cluster, Key: o.ID.Key, Version: o.Version, Defines: o.Defines, Hook: o.Hook != nil, Transient: o.IsTransient()}
	entry.Provenance = a.provenanceOf(o.DesiredObject, false, "")
	if before := a.journal.before.Entry(o.ID); before != nil {
		entry = *before
	}
	entry.Skipped, entry.Digest, entry.Old, entry.Keep = o.Mark, o.Digest, false, entry.Keep || o.Keep
	a.journal.put(o.Resource, entry)
}

func (a Applying) intentOf(o *model.ObjectChange) state.Entry {
	entry := state.Entry{
		Cluster: o.ID.Cluster, Key: o.ID.Key, Version: o.Version, Keep: o.Keep, Defines: o.Defines, Hook: o.Hook != nil,
		Transient: o.IsTransient(), Masked: list.Union(o.Body.SecretFields(), o.OthersMasked), Generated: o.Generated,
		Sending: true, Replicas: o.KeptReplicas, Stale: o.Labels != model.LabelsCurrent,
	}
	if before := cmp.Or(a.journal.before.EntryBy(o.Resource, o.ID), o.Entry); before != nil {
		// Until it is applied, the object may still hold the secrets that it held.
		entry.Masked = list.Union(entry.Masked, before.Masked)
		entry.Digest, entry.Address, entry.EverMasked = before.Digest, before.Address, before.EverMasked
		entry.SentTemplate, entry.ReadyTemplate, entry.Spans = before.SentTemplate, before.ReadyTemplate, before.Spans
		entry.Skipped, entry.Generated, entry.Atomic = before.Skipped, before.Generated, before.Atomic
		// After a kill it may hold the old passwords or the new. A rotation's new fields cannot vouch for old ones.
		for _, generated := range o.Generated {
			if !slices.Contains(entry.Generated, generated) && (generated.Length > 0 || !a.resource.Release.Rotates) {
				entry.Generated = append(slices.Clip(entry.Generated), generated)
			}
		}
	}
	if o.Entry != nil {
		entry.Replacement, entry.Awaits = o.Entry.Replacement, o.Entry.Awaits
	}
	adopted := ""
	if o.Adopts {
		adopted = string(o.Live.GetUID())
	}
	entry.Provenance = a.provenanceOf(o.DesiredObject, o.Action == model.Create, adopted)
	if o.ID.Is(object.Revisioned...) {
		entry.EverMasked = append([]string{}, list.Union(entry.EverMasked, entry.Masked)...)
	}
	if o.Action != model.Create {
		entry.UID = string(o.Live.GetUID())
	} else if o.Entry != nil && !o.Entry.IsAdoption() {
		entry.UID = o.Entry.UID
	}
	a.noteOwners(&entry, o)
	switch triedBefore := o.Entry != nil && o.Entry.Phase == state.Adopting; {
	case !o.Adopts || o.Inherits:
	case model.ManagedByAlchemy(o.Live) && !triedBefore:
		entry.Phase = state.Joining
	default:
		entry.Phase = state.Adopting
	}
	return entry
}

// markOverwritten has each other resource applied again that records the object with other content.
// Namespaces are merged, not overwritten, and a hook is sent anew whenever it matters.
func (a Applying) markOverwritten(o *model.ObjectChange) (changed bool) {
	if a.resource.Scope != model.Whole || o.Body.HasPlaceholders() || o.ID.Is(object.Namespace) {
		return false
	}
	for id, other := range a.journal.entries[o.ID] {
		if id != o.Resource && !other.Old && !other.Hook && other.Digest != o.Digest {
			if other.Digest = ""; !o.InCRDsFolder { // the other charts use this copy of the CRD
				changed = changed || a.journal.records[id].IsApplied()
				a.journal.records[id].Reapply = state.Overwritten
			}
		}
	}
	return changed
}

// Applied records that the server took an object. whole is false if fields that it does not know were left out, which a later apply may get in.
func (a Applying) Applied(o *model.ObjectChange, applied *kube.Object, whole bool) {
	liveDigest := ""
	// With ignored fields, what was sent is not what the digest stands for.
	if whole && a.resource.Scope == model.Whole && o.Ignore == nil {
		liveDigest = a.journal.before.LiveDigest(o.ID.Key, o.Digest, applied)
	}
	atomic := preserve.Atomic(o.Ignore, o.Live, applied)
	a.journal.edit(func() {
		own := a.entry(o.ID)
		if own == nil { // it went ahead of its resource, which has been skipped since
			own = a.journal.put(o.Resource, a.intentOf(o))
		}
		stale := o.Labels == model.LabelsStale || a.carriesUnrecordedLabels(o)
		for _, entry := range a.journal.entries[o.ID] {
			entry.UID, entry.Sending, entry.Awaits, entry.Stale = string(applied.GetUID()), false, nil, stale
			entry.Replicas, entry.Replacement, entry.Skipped, entry.LiveDigest = nil, nil, "", liveDigest
			settleOwners(entry, o, applied)
			if entry.IsAdoption() {
				entry.Phase = ""
			}
		}
		own.Atomic = atomic
		own.Phase, own.Sending = "", o.Hook != nil // a hook may be created once more before the next save
		if a.resource.Scope == model.Whole {
			own.Digest, own.Masked, own.Generated = o.Digest, o.Body.SecretFields(), o.Generated
		}
	})
}

// carriesUnrecordedLabels reports whether a Namespace has the labels of a resource that has not applied it yet.
// That one may fail, and then no record of its own shows that they are there.
func (a Applying) carriesUnrecordedLabels(o *model.ObjectChange) bool {
	for resource, digest := range o.Carries {
		if entry := a.journal.entries[o.ID][resource]; entry == nil || entry.Digest != digest {
			return true
		}
	}
	return false
}

// Commit records that all of the resource's objects are applied. cleanedUp has the hooks that it no longer holds.
func (a Applying) Commit(image string, cleanedUp []model.ObjectID) {
	r := a.resource
	a.journal.edit(func() {
		record := a.record()
		record.Fingerprint, record.Release, record.Image, record.NewIdentity = r.Fingerprint, nil, nil, false
		record.Reapply, record.StoredFingerprint = "", ""
		record.Protect = r.Spec.Protect || (record.Protect && r.KeepsProtection)
		record.ExtraKeep = record.ExtraKeep && r.KeepsProtection
		if r.Image != nil {
			record.Image = &state.Image{Fingerprint: r.Image.Fingerprint, Reference: image}
		}
		if r.Release != nil {
			record.Release = &state.Release{IsUpgrade: r.Release.IsUpgrade, Revision: r.Release.Revision, DeleteHooks: r.Release.DeleteHooks, Render: r.Release.Render}
		}
		for _, o := range r.Objects {
			a.entry(o.ID).Sending = false
		}
		// These entries may date from an ordinary object, whose content would clash with another resource's.
		for _, id := range r.UnsentHooks() {
			if entry := a.entry(id); entry != nil {
				entry.Hook, entry.Transient = true, true
			}
		}
		for _, id := range cleanedUp {
			delete(a.journal.entries[id], r.ID)
		}
	})
}

// MarkObsolete queues for pruning the objects that the resource no longer declares.
func (a Applying) MarkObsolete(ids []model.ObjectID) {
	a.journal.edit(func() {
		for _, id := range ids {
			if entry := a.entry(id); entry != nil {
				entry.Old, entry.Keep = true, entry.Keep || a.resource.Spec.Retain
			}
		}
	})
}

// Publish records the resource's outputs, and the addresses that they hold.
func (a Applying) Publish(values *late.Values) {
	outputs := values.Outputs(a.resource.Spec)
	a.journal.edit(func() {
		a.record().Outputs = outputs
		for _, part := range a.resource.Offers(schema.PartAddress) {
			if entry := a.entry(a.resource.ServiceOf(part)); entry != nil {
				entry.Address = values.Get(part)
			}
		}
	})
}

// Awaited records how the resource's wait ended.
func (a Applying) Awaited(ready bool) { a.journal.edit(func() { a.record().Unready = !ready }) }

// Restore undoes the intent of a resource that turned out to be unchanged.
func (a Applying) Restore() {
	r := a.resource
	a.journal.edit(func() {
		a.record().Reapply, a.record().Unready = r.Record.Reapply, r.Record.Unready
		for _, o := range r.Objects {
			delete(a.journal.entries[o.ID], r.ID)
		}
		for _, entry := range r.Entries() {
			a.journal.put(r.ID, *entry)
		}
	})
}

// Rerecord saves the new inputs of a chart that rendered the same objects, so that later runs need not render it.
func (a Applying) Rerecord() {
	if r := a.resource; r.Rerecord {
		a.journal.edit(func() {
			record := a.record()
			record.Fingerprint, record.StoredFingerprint, record.Release = r.Record.Fingerprint, r.Record.StoredFingerprint, r.Record.Release
			record.Secrets, record.Health = list.Union(record.Secrets, r.Secrets), r.Spec.Health
		})
	}
}

// Withdraw takes back the intents of an unfinished resource for the objects that it never sent.
func (a Applying) Withdraw(sent map[model.ObjectID]bool, waitFailed bool) {
	r := a.resource
	a.journal.edit(func() {
		for _, o := range r.Objects {
			switch entry := a.entry(o.ID); {
			case entry == nil || sent[o.ID]:
			case o.Entry == nil && (entry.UID == "" || entry.IsAdoption()):
				delete(a.journal.entries[o.ID], r.ID)
			default:
				entry.Sending = entry.Sending && o.Entry != nil && o.Entry.Sending
			}
		}
		if a.record() != nil && len(sent) == 0 {
			a.record().Unready = waitFailed || r.WasUnready()
		}
	})
}
