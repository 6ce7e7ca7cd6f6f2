package applier

import (
	"slices"

	"github.com/alchemy/alchemy/internal/state"
)

// diff works out, with no request, what the stack wants and which claims it gives up.
// Each step gets its own departures. Those of the resources that left the stack are returned.
func diff(before *state.State, steps []*step, want *wanted) (departed []*departure) {
	staying := map[string]bool{}
	for _, s := range steps {
		staying[s.ID] = true
		want.add(s)
	}
	kept := map[place]bool{}
	var leaving []*departure
	for _, s := range steps {
		s.classify(want)
		s.leaving = s.departures()
		leaving = append(leaving, s.leaving...)
	}
	for _, id := range before.IDs() {
		if !staying[id] {
			for _, claim := range before.Resources[id].Objects {
				departed = append(departed, newDeparture(id, claim))
			}
		}
	}
	// One resource's wish to keep a shared object holds, whichever lets go last.
	leaving = append(leaving, departed...)
	for _, d := range leaving {
		kept[d.place] = kept[d.place] || d.claim.Keep
	}
	for _, d := range leaving {
		d.claim.Keep = kept[d.place]
	}
	return departed
}

// claimsOf finds, for each object, the claim that knows most about it.
func claimsOf(s *state.State) map[place]*state.Claim {
	claims := map[place]*state.Claim{}
	for _, id := range s.IDs() {
		for _, claim := range s.Resources[id].Objects {
			if other := claims[placeOf(claim)]; other == nil || other.UID == "" || adopting(other) {
				claims[placeOf(claim)] = claim
			}
		}
	}
	return claims
}

func adopting(claim *state.Claim) bool {
	return claim.Phase == state.Adopting || claim.Phase == state.Joining
}

// classify gives each item its action, as far as that follows from what exists.
func (s *step) classify(want *wanted) {
	for _, i := range s.items {
		// What is in a Namespace on its way out goes with it.
		if namespace := want.item(i.namespace()); namespace != nil && namespace.applied.Load() == nil && namespace.doomed {
			i.live = nil
		}
		switch {
		case i.live == nil || terminating(i.live):
			i.action = Create
		case i.claim == nil || adopting(i.claim) || !isOurs(i.claim, i.live):
			i.action, i.adopts = Adopt, true
		default:
			i.action = Update
		}
	}
}

// departures lists the recorded claims that the step no longer makes.
func (s *step) departures() []*departure {
	if s.record == nil || s.extent == unselected {
		return nil
	}
	still := map[place]bool{}
	for _, at := range s.wants() {
		still[at] = true
	}
	var leaving []*departure
	for _, claim := range s.record.Objects {
		if !still[placeOf(claim)] {
			d := newDeparture(s.ID, claim)
			d.claim.Old = claim.Old || s.replaces()
			d.claim.Keep = claim.Keep || s.Retain
			leaving = append(leaving, d)
		}
	}
	return leaving
}

// wants lists the objects that must outlive the run for this step. Where they are not known, all that it has must.
func (s *step) wants() []place {
	var places []place
	switch {
	case s.extent == wholly:
		places = slices.Clone(s.dormant)
		for _, i := range s.items {
			places = append(places, i.place)
		}
		if !s.pending {
			return places
		}
	case s.extent != unselected:
		for _, claim := range s.held() {
			places = append(places, placeOf(claim))
		}
		return places
	}
	if s.record != nil {
		for _, claim := range s.record.Objects {
			places = append(places, placeOf(claim))
		}
	}
	return places
}
