package journal

import (
	"cmp"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Applying makes the journal's entries for what one resource makes.
type Applying struct {
	journal  *Journal
	resource *model.ResourceChange
}

// Applying returns the entries for a resource, as it is planned now.
func (j *Journal) Applying(r *model.ResourceChange) Applying { return Applying{j, r} }

func (a Applying) record() *state.Resource { return a.journal.records[a.resource.ID] }

func (a Applying) claim(id model.ObjectID) *state.Claim { return a.journal.claims[id][a.resource.ID] }

// Intend records what the resource is about to make, and that it is half applied until Commit.
// It reports whether that adds anything which must be saved before the first write.
func (a Applying) Intend() (mustSave bool) {
	r := a.resource
	a.journal.edit(func() {
		if a.record() == nil {
			a.journal.records[r.ID] = &state.Resource{}
		}
		a.record().Unready = a.record().Unready || r.Awaited
		if r.Scope == model.Whole {
			a.redefine()
		}
		if r.Refused != nil {
			return // what could not be read or tried is recorded at its turn
		}
		for _, o := range r.Left {
			a.markSkipped(o)
		}
		for _, o := range r.Objects {
			earlier, intent := a.claim(o.ID), a.intentOf(o)
			mustSave = mustSave || earlier == nil || !earlier.Sending || earlier.Phase != intent.Phase || (o.Adopts && earlier.UID != intent.UID)
			mustSave = mustSave || intent.Replicas != nil
			a.journal.put(r.ID, intent)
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
			earlier, intent := a.claim(o.ID), a.intentOf(o)
			intent.Old = earlier == nil || earlier.Old
			intent.Hook = earlier == nil || earlier.Hook
			a.journal.put(a.resource.ID, intent)
		}
	})
}

func (a Applying) redefine() {
	r, record := a.resource, a.record()
	record.Kind, record.Identity, record.Cluster, record.DependsOn = r.Spec.Kind, r.Spec.Identity, r.Cluster.Label, r.Spec.DependsOn
	record.SkipUnreachable, record.Fingerprint = r.Spec.SkipUnreachable, ""
	record.Protect = record.Protect || r.Spec.Protect // until Commit
	record.NewIdentity = r.NewIdentity
	// A secret that it no longer takes may live on in an old ReplicaSet, and must stay masked.
	record.Secrets = list.Union(record.Secrets, r.Secrets)
	if r.Replaces() {
		record.Release, record.Unready = nil, r.Awaited
		for _, before := range r.Record.Objects {
			if own := a.claim(model.IDOf(before)); own != nil {
				own.Old = true
			}
		}
	}
	// A hook that is not sent stays the resource's, also when its generation is new, and an idle one when its id is.
	for _, id := range r.HooksLeftOut {
		if own := a.claim(id); own != nil {
			own.Old = false
		}
	}
	for _, id := range r.IdleHooks {
		if holders := slices.Collect(maps.Values(a.journal.claims[id])); len(holders) > 0 {
			a.journal.put(r.ID, *cmp.Or(a.claim(id), holders[0])).Old = false
		}
	}
	for n := range record.Cloud {
		record.Cloud[n].Old = true
	}
	for _, resource := range r.Cloud {
		claim := state.CloudClaim{Cluster: r.Cluster.Label, CloudResource: resource, Keep: r.Spec.Retain}
		record.Cloud = append(slices.DeleteFunc(record.Cloud, claim.Same), claim)
	}
}

// markSkipped has an object that is left as it is count as applied.
func (a Applying) markSkipped(o model.LeftObject) {
	claim := state.Claim{Cluster: o.ID.Cluster, Key: o.ID.Key, Version: o.Version, Defines: o.Defines, Hook: o.Hook != nil, Transient: o.IsTransient()}
	if before := a.journal.before.Claim(o.ID); before != nil {
		claim = *before
	}
	claim.Skipped, claim.Digest, claim.Old, claim.Keep = o.Mark, o.Digest, false, claim.Keep || o.Keep
	a.journal.put(o.Resource, claim)
}

func (a Applying) intentOf(o *model.ObjectChange) state.Claim {
	claim := state.Claim{
		Cluster: o.ID.Cluster, Key: o.ID.Key, Version: o.Version, Keep: o.Keep, Defines: o.Defines, Hook: o.Hook != nil,
		Transient: o.IsTransient(), Masked: o.Body.SecretFields(), Sending: true, Replicas: o.KeptReplicas, Stale: o.Labels != model.LabelsCurrent,
	}
	if before := cmp.Or(a.journal.before.ClaimBy(o.Resource, o.ID), o.Claim); before != nil {
		// Until it is applied, the object may still hold the secrets that it held.
		claim.Masked = list.Union(claim.Masked, before.Masked)
		claim.Digest, claim.Address, claim.EverMasked = before.Digest, before.Address, before.EverMasked
		claim.Skipped = before.Skipped
		claim.SentTemplate, claim.ReadyTemplate = before.SentTemplate, before.ReadyTemplate
	}
	if o.ID.Is(object.Revisioned...) {
		claim.EverMasked = append([]string{}, list.Union(claim.EverMasked, claim.Masked)...)
	}
	if o.Action != model.Create {
		claim.UID = string(o.Live.GetUID())
	} else if o.Claim != nil && !o.Claim.IsAdoption() {
		claim.UID = o.Claim.UID
	}
	switch triedBefore := o.Claim != nil && o.Claim.Phase == state.Adopting; {
	case !o.Adopts || o.Inherits:
	case model.ManagedByAlchemy(o.Live) && !triedBefore:
		claim.Phase = state.Joining
	default:
		claim.Phase = state.Adopting
	}
	return claim
}

// markOverwritten clears the fingerprint of each other resource that claims the object with other content, so that it is applied again.
// Namespaces are merged, not overwritten, and a hook is sent anew whenever it matters.
func (a Applying) markOverwritten(o *model.ObjectChange) (changed bool) {
	if a.resource.Scope != model.Whole || o.Body.HasStandIns() || o.ID.Is(object.Namespace) {
		return false
	}
	for id, other := range a.journal.claims[o.ID] {
		if id != o.Resource && !other.Old && !other.Hook && other.Digest != o.Digest {
			changed = changed || a.journal.records[id].Fingerprint != ""
			a.journal.records[id].Fingerprint, other.Digest = "", ""
		}
	}
	return changed
}

// Applied records that the server took an object. whole is false if fields that it does not know were left out, which a later apply may get in.
func (a Applying) Applied(o *model.ObjectChange, applied *kube.Object, whole bool) {
	stamp := ""
	if whole && a.resource.Scope == model.Whole {
		stamp = a.journal.before.Stamp(o.Digest, applied)
	}
	a.journal.edit(func() {
		own := a.claim(o.ID)
		if own == nil { // it went ahead of its resource, which has been skipped since
			own = a.journal.put(o.Resource, a.intentOf(o))
		}
		stale := o.Labels == model.LabelsStale || a.carriesUnrecordedLabels(o)
		for _, claim := range a.journal.claims[o.ID] {
			claim.UID, claim.Sending, claim.Stale = string(applied.GetUID()), false, stale
			claim.Replicas, claim.Skipped, claim.Stamp = nil, "", stamp
			if claim.IsAdoption() {
				claim.Phase = ""
			}
		}
		own.Phase, own.Sending = "", o.Hook != nil // a hook may be made once more before the next save
		if a.resource.Scope == model.Whole {
			own.Digest, own.Masked = o.Digest, o.Body.SecretFields()
		}
	})
}

// carriesUnrecordedLabels reports whether a Namespace has the labels of a resource that has not applied it yet.
// That one may fail, and then no record of its own shows that they are there.
func (a Applying) carriesUnrecordedLabels(o *model.ObjectChange) bool {
	for resource, digest := range o.Carries {
		if claim := a.journal.claims[o.ID][resource]; claim == nil || claim.Digest != digest {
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
		record.Protect = r.Spec.Protect || (record.Protect && r.KeepsProtection)
		if r.Image != nil {
			record.Image = &state.Image{Fingerprint: r.Image.Fingerprint, Reference: image}
		}
		if r.Release != nil {
			record.Release = &state.Release{IsUpgrade: r.Release.IsUpgrade, Revision: r.Release.Revision, DeleteHooks: r.Release.DeleteHooks}
		}
		for _, o := range r.Objects {
			a.claim(o.ID).Sending = false
		}
		// These claims may date from an ordinary object, whose content would clash with another resource's.
		for _, id := range r.UnsentHooks() {
			if claim := a.claim(id); claim != nil {
				claim.Hook, claim.Transient = true, true
			}
		}
		for _, id := range cleanedUp {
			delete(a.journal.claims[id], r.ID)
		}
	})
}

// MarkObsolete queues for pruning the objects that the resource no longer makes.
func (a Applying) MarkObsolete(ids []model.ObjectID) {
	a.journal.edit(func() {
		for _, id := range ids {
			if claim := a.claim(id); claim != nil {
				claim.Old, claim.Keep = true, claim.Keep || a.resource.Spec.Retain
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
			if claim := a.claim(a.resource.ServiceOf(part)); claim != nil {
				claim.Address = values.Get(part)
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
		a.record().Fingerprint, a.record().Unready = r.Record.Fingerprint, r.Record.Unready
		for _, o := range r.Objects {
			delete(a.journal.claims[o.ID], r.ID)
		}
		for _, claim := range r.Claims() {
			a.journal.put(r.ID, *claim)
		}
	})
}

// Withdraw takes back the intents of an unfinished resource for the objects that it never sent.
func (a Applying) Withdraw(sent map[model.ObjectID]bool, waitFailed bool) {
	r := a.resource
	a.journal.edit(func() {
		for _, o := range r.Objects {
			switch claim := a.claim(o.ID); {
			case claim == nil || sent[o.ID]:
			case o.Claim == nil && (claim.UID == "" || claim.IsAdoption()):
				delete(a.journal.claims[o.ID], r.ID)
			default:
				claim.Sending = claim.Sending && o.Claim != nil && o.Claim.Sending
			}
		}
		if a.record() != nil && len(sent) == 0 {
			a.record().Unready = waitFailed || r.WasUnready()
		}
	})
}
