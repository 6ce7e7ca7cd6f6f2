package keep

import (
	"cmp"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/state"
)

// notOurs applies if the object of an entry that is given up is not this stack's alone.
func notOurs(f facts) model.KeepReason {
	return cmp.Or(neverAdopted(f), someoneElses(f), heldElsewhere(f), heldByOriginal(f), takenBackByHelm(f), hookOfSharedRelease(f), heldByUnreadState(f))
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

func heldByOriginal(f facts) model.KeepReason {
	if f.Entry.Copied && !f.Request.TakeOver {
		return model.KeepReason{Cause: model.HeldElsewhere, By: "the state that this one is a copy of"}
	}
	return model.KeepReason{}
}

// takenBackByHelm also covers a release that has put its name on the object since the plan.
func takenBackByHelm(f facts) model.KeepReason {
	release := f.Planned.TakenBackBy
	if named := model.HelmReleaseOf(f.Live); f.Planned.Live != nil && named != model.HelmReleaseOf(f.Planned.Live) {
		release = named
	}
	if release.Name != "" && f.Live != nil {
		return model.KeepReason{Cause: model.HeldElsewhere, By: "Helm's release " + release.Name}
	}
	return model.KeepReason{}
}

// hookOfSharedRelease keeps a hook until its release is removed from the last stack that has it.
// That stack does not record what an install hook made, since it only upgraded the release.
func hookOfSharedRelease(f facts) model.KeepReason {
	record := f.Recorded.Resources[f.Resource]
	if f.Live == nil || f.others == nil || record == nil || !f.Entry.Hook || f.Entry.Old || f.ID.RunsOnce() ||
		f.others.Releases[model.ReleaseID{Cluster: record.Cluster, Identity: record.Identity}] == nil {
		return model.KeepReason{}
	}
	return model.KeepReason{Cause: model.HeldElsewhere, By: "the same release in another stack"}
}

func heldByUnreadState(f facts) model.KeepReason {
	isUnread := func(namespace string) bool { return f.others.Misses(f.ID, namespace) }
	return because(f.Live != nil && slices.ContainsFunc(f.Entry.SharedWith, isUnread), model.MayBeHeldElsewhere)
}
