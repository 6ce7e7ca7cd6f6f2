package applier

import (
	"slices"

	"github.com/alchemy/alchemy/internal/state"
)

// These are the ledger's entries for what a resource gives up.

// leave marks the claims as leaving, which other stacks must see before the objects are deleted.
func (l *ledger) leave(leaving []*departure) {
	l.edit(func() {
		for _, d := range leaving {
			if claim := l.claims[d.place][d.resource]; claim != nil {
				claim.Phase, claim.Volumes = state.Leaving, d.claim.Volumes
				l.unsettle(d.resource, claim.Old)
			}
		}
	})
}

// unsettle keeps a resource that has lost part of itself from counting as unchanged.
func (l *ledger) unsettle(id string, old bool) {
	if !old {
		l.records[id].Fingerprint = ""
	}
}

// retire marks a resource as no longer applied, so that its record goes with its last claim.
func (l *ledger) retire(id string) { l.edit(func() { l.unsettle(id, false) }) }

// handOn drops the claim if another resource has one on the object: an object is deleted when its last claim goes.
// With keep, the wish to retain the object goes with it.
func (l *ledger) handOn(d *departure, keep bool) (handed bool) {
	l.edit(func() {
		for id, other := range l.claims[d.place] {
			if id == d.resource {
				continue
			}
			if handed, other.Keep = true, other.Keep || keep; other.UID == "" {
				other.UID = d.claim.UID
			}
		}
		if handed {
			l.drop(d)
		}
	})
	return handed
}

// forget drops the claim of an object that is gone, or let go.
func (l *ledger) forget(d *departure) { l.edit(func() { l.drop(d) }) }

func (l *ledger) drop(d *departure) {
	if claim := l.claims[d.place][d.resource]; claim != nil {
		l.unsettle(d.resource, claim.Old)
		delete(l.claims[d.place], d.resource)
	}
}

// stay takes back the mark from each claim whose delete did not come about, so that it protects its object again.
func (l *ledger) stay() {
	l.edit(func() {
		for _, holders := range l.claims {
			for _, claim := range holders {
				if claim.Phase == state.Leaving {
					claim.Phase = ""
				}
			}
		}
	})
}

// unsettleCloud is saved before a cloud resource is removed, so that a later apply makes it, and its image, again.
func (l *ledger) unsettleCloud(id string) {
	l.edit(func() { l.records[id].Fingerprint, l.records[id].Image = "", nil })
}

func (l *ledger) forgetCloud(id string, claim state.CloudClaim) {
	l.edit(func() {
		l.records[id].Cloud = slices.DeleteFunc(l.records[id].Cloud, func(c state.CloudClaim) bool { return sameCloud(c, claim) })
	})
}
