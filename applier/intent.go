package applier

import (
	"encoding/json"
	"slices"

	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// These are the ledger's entries for what a step makes.

// intend records what the step is about to make, and that it is half applied until commit.
func (l *ledger) intend(s *step, awaited bool, secretPaths func(*item) []string) {
	l.edit(func() {
		if l.records[s.ID] == nil {
			l.records[s.ID] = &state.Resource{}
		}
		record := l.records[s.ID]
		record.Unready = record.Unready || awaited
		if s.extent == wholly {
			l.redefine(s, record)
		}
		for _, i := range s.items {
			l.put(s.ID, i.intent(secretPaths(i)))
		}
	})
}

func (l *ledger) redefine(s *step, record *state.Resource) {
	record.Kind, record.Identity, record.Cluster, record.DependsOn = s.Kind, s.Identity, s.site.label, s.DependsOn
	record.SkipUnreachable, record.Fingerprint = s.SkipUnreachable, ""
	// A secret that it no longer takes may live on in an old revision, and must stay masked.
	record.Secrets = union(record.Secrets, s.secrets)
	if s.replaces() {
		record.Release = nil
		for _, claim := range s.record.Objects {
			if own := l.claims[placeOf(claim)][s.ID]; own != nil {
				own.Old = true
			}
		}
	}
	// A dormant hook stays the resource's, also when its id or its generation is new.
	for _, at := range s.dormant {
		for _, claim := range l.claims[at] {
			l.put(s.ID, *claim).Old = false
			break
		}
	}
	for n := range record.Cloud {
		record.Cloud[n].Old = true
	}
	for _, resource := range s.cloud {
		claim := state.CloudClaim{Cluster: s.site.label, CloudResource: resource, Keep: s.Retain}
		record.Cloud = append(slices.DeleteFunc(record.Cloud, func(c state.CloudClaim) bool { return sameCloud(c, claim) }), claim)
	}
}

func (i *item) intent(secretPaths []string) state.Claim {
	claim := state.Claim{
		Cluster: i.cluster, Key: i.Key, Version: i.version, Keep: i.keep(), Defines: i.defines, Hook: i.hook != nil, Masked: secretPaths,
		Transient: i.hook != nil || (i.Is(object.Job) && object.Field[map[string]any](i.Body, "spec")["ttlSecondsAfterFinished"] != nil),
	}
	if i.claim != nil {
		// Until it is applied, the object may still hold the secrets that it held.
		claim.Masked = union(secretPaths, i.claim.Masked)
		claim.Digest, claim.Address = i.claim.Digest, i.claim.Address
	}
	if i.action != Create {
		claim.UID = string(i.live.GetUID())
	}
	switch appliedBefore := i.claim != nil && i.claim.Phase == state.Adopting; {
	case i.adopts && managedByAlchemy(i.live) && !appliedBefore:
		claim.Phase = state.Joining
	case i.adopts:
		claim.Phase = state.Adopting
	}
	return claim
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// applied records that the server took the item.
func (l *ledger) applied(i *item, uid string, secretPaths []string) {
	l.edit(func() {
		for _, claim := range l.claims[i.place] {
			if claim.UID = uid; adopting(claim) {
				claim.Phase = ""
			}
		}
		if own := l.claims[i.place][i.step.ID]; i.step.extent == wholly {
			own.Digest, own.Masked = i.digest, secretPaths
		}
	})
}

// commit records that all of the step's objects are applied. What it still has to give up is now old.
func (l *ledger) commit(s *step) {
	l.edit(func() {
		record := l.records[s.ID]
		record.Fingerprint, record.Release, record.Image = s.fingerprint, nil, s.build.record()
		if s.render != nil {
			record.Release = &state.Release{IsUpgrade: s.render.isUpgrade}
		}
		for _, d := range s.departures() {
			if claim := l.claims[d.place][s.ID]; claim != nil {
				claim.Old, claim.Keep = true, claim.Keep || d.claim.Keep
			}
		}
		for _, i := range s.items {
			if i.cleanedUp && !slices.ContainsFunc(s.items, func(twin *item) bool { return twin.place == i.place && !twin.cleanedUp }) {
				delete(l.claims[i.place], s.ID)
			}
		}
	})
}

// publish records the step's outputs, and the addresses that they hold.
func (l *ledger) publish(s *step, outputs map[string]json.RawMessage) {
	l.edit(func() {
		l.records[s.ID].Outputs = outputs
		for _, part := range s.offered(schema.PartAddress) {
			if claim := l.claims[s.servicePlace(part)][s.ID]; claim != nil {
				claim.Address = s.late.get(part.Kind, part.Object)
			}
		}
	})
}

// awaited records how the step's wait ended.
func (l *ledger) awaited(s *step) { l.edit(func() { l.records[s.ID].Unready = s.unready }) }

// restore undoes the intent of a step that turned out to be unchanged.
func (l *ledger) restore(s *step) {
	l.edit(func() {
		l.records[s.ID].Fingerprint, l.records[s.ID].Unready = s.record.Fingerprint, s.record.Unready
		for _, i := range s.items {
			delete(l.claims[i.place], s.ID)
		}
		for _, claim := range s.held() {
			l.put(s.ID, *claim)
		}
	})
}

// outdate leaves to a later sweep the intents of a step's first working out that its second has dropped.
func (l *ledger) outdate(s *step, first map[place]*item) {
	wanted := map[place]bool{}
	for _, at := range s.wants() {
		wanted[at] = true
	}
	l.edit(func() {
		for at := range first {
			if claim := l.claims[at][s.ID]; claim != nil && !wanted[at] {
				claim.Old = true
			}
		}
	})
}

// withdraw forgets the objects that an unfinished step never came to make or adopt.
func (l *ledger) withdraw(s *step) {
	l.edit(func() {
		for _, i := range s.items {
			if claim := l.claims[i.place][s.ID]; claim != nil && i.claim == nil && !i.sent.Load() && (claim.UID == "" || adopting(claim)) {
				delete(l.claims[i.place], s.ID)
			}
		}
		if record := l.records[s.ID]; record != nil && !slices.ContainsFunc(s.items, func(i *item) bool { return i.sent.Load() }) {
			record.Unready = s.unready || (s.record != nil && s.record.Unready)
		}
	})
}
