package journal

import (
	"cmp"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Retain records the wish to keep an object before anything else can happen, since only the file has said so yet.
func (j *Journal) Retain(removals []*model.Removal) {
	j.edit(func() {
		for _, m := range removals {
			if claim := j.claims[m.ID][m.Resource]; claim != nil && m.Claim.Keep {
				claim.Keep = true
			}
		}
	})
}

// MarkLeaving marks a claim as leaving, which other stacks must see before the object is deleted.
// volumes are those of state.Claim.
func (j *Journal) MarkLeaving(resource string, id model.ObjectID, volumes []string) {
	j.edit(func() {
		if claim := j.claims[id][resource]; claim != nil {
			claim.Phase, claim.Volumes = state.Leaving, volumes
			j.clearFingerprint(resource, claim)
		}
	})
}

// MarkContentsLost has each resource applied again that has an object in one of these Namespaces, or of one of these CRDs' kinds.
func (j *Journal) MarkContentsLost(leaving []*model.Removal) {
	removed, kinds := map[model.ObjectID]bool{}, map[model.KindID]bool{}
	for _, m := range leaving {
		removed[m.ID] = true
		if m.Claim.Defines != nil {
			kinds[m.ID.DefinedKind(m.Claim.Defines)] = true
		}
	}
	j.edit(func() {
		for id, holders := range j.claims {
			if removed[id.NamespaceID()] || kinds[id.KindID()] {
				for resource, claim := range holders {
					j.clearFingerprint(resource, claim)
				}
			}
		}
	})
}

// MarkLabelsLost has each resource applied again that leaves a Namespace to other makers, since they drop its labels before its claim goes.
func (j *Journal) MarkLabelsLost(removals []*model.Removal) {
	j.edit(func() {
		for _, m := range removals {
			if m.ID.Is(object.Namespace) && m.Kept.Cause == model.StillWanted {
				j.clearFingerprint(m.Resource, &m.Claim)
			}
		}
	})
}

// clearFingerprint keeps a resource that has lost part of itself from counting as unchanged.
func (j *Journal) clearFingerprint(resource string, lost *state.Claim) {
	if !lost.Old {
		j.records[resource].Fingerprint = ""
	}
}

// ClearLeaving takes back the mark from each claim whose delete did not come about, so that it protects its object again.
func (j *Journal) ClearLeaving() {
	j.edit(func() {
		for _, holders := range j.claims {
			for _, claim := range holders {
				if claim.Phase == state.Leaving {
					claim.Phase = ""
				}
			}
		}
	})
}

// Retire marks a resource as no longer applied, so that its record goes with its last claim.
func (j *Journal) Retire(resource string) {
	j.edit(func() {
		j.records[resource].Fingerprint = ""
		if resource == schema.OutputsID {
			j.records[resource].Outputs = nil
		}
	})
}

// Handover is what goes with a claim to the object's other holders: the wish to retain it, and its resource's protection, if any.
type Handover struct{ Keep, Protection bool }

// TransferClaim drops the claim if another resource has one on the object: an object is deleted when its last claim goes.
func (j *Journal) TransferClaim(m *model.Removal, with Handover) (transferred bool) {
	j.edit(func() {
		own := cmp.Or(j.claims[m.ID][m.Resource], &m.Claim)
		for id, other := range j.claims[m.ID] {
			if id != m.Resource {
				transferred = true
				other.Keep, other.Sending, other.UID = other.Keep || with.Keep, other.Sending || own.Sending, cmp.Or(other.UID, own.UID)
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

// Forget drops the claim on an object that is gone, or let go.
func (j *Journal) Forget(resource string, id model.ObjectID) { j.edit(func() { j.drop(resource, id) }) }

func (j *Journal) drop(resource string, id model.ObjectID) {
	if claim := j.claims[id][resource]; claim != nil {
		j.clearFingerprint(resource, claim)
		delete(j.claims[id], resource)
	}
}

// ForgetImage is saved before a cloud resource is removed, so that a later apply makes it, and its image, again.
func (j *Journal) ForgetImage(resource string) {
	j.edit(func() { j.records[resource].Fingerprint, j.records[resource].Image = "", nil })
}

// ForgetCloud drops the claim on something outside the cluster.
func (j *Journal) ForgetCloud(resource string, claim state.CloudClaim) {
	j.edit(func() { j.records[resource].Cloud = slices.DeleteFunc(j.records[resource].Cloud, claim.Same) })
}
