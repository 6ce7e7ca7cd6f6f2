package keep

import (
	"cmp"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/state"
)

// notOurs applies if the object of an entry that is given up is not this stack's alone.
func notOurs(f facts) model.KeepReason {
	return cmp.Or(neverAdopted(f), someoneElses(f), heldElsewhere(f), takenBackByHelm(f), heldByUnreadState(f))
}

func neverAdopted(f facts) model.KeepReason {
	if f.Live == nil {
		return model.KeepReason{}
	}
	phase := f.Entry.Phase
	return because(phase == state.Joining || (phase == state.Adopting && !model.ManagedByAlchemy(f.Live)), model.NeverAdopted)
}

func someoneElses(f facts) model.KeepReason {
	return because(f.Live != nil && !model.IsOurs(f.Entry, f.Live), model.SomeoneElses)
}

func heldElsewhere(f facts) model.KeepReason {
	if entries := f.others.Protecting(f.ID); len(entries) > 0 {
		return model.KeepReason{Cause: model.HeldElsewhere, By: entries[0].String()}
	}
	return model.KeepReason{}
}

// takenBackByHelm also covers a release that has put its name on the object since the plan.
func takenBackByHelm(f facts) model.KeepReason {
	release := model.HelmReleaseOf(f.Live)
	if release.Name != "" && (f.Planned.TakenBack || f.Planned.Live != nil && release != model.HelmReleaseOf(f.Planned.Live)) {
		return model.KeepReason{Cause: model.HeldElsewhere, By: "Helm's release " + release.Name}
	}
	return model.KeepReason{}
}

func heldByUnreadState(f facts) model.KeepReason {
	return because(f.Live != nil && slices.ContainsFunc(f.Entry.SharedWith, f.others.Misses), model.MayBeHeldElsewhere)
}
