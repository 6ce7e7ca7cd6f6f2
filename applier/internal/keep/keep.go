// Package keep has the reasons not to delete an object, one small function each. It sends
// no request. The diff asks it for the plan, and the guard asks it again just before each delete.
package keep

import (
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/wanted"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// Purpose is why an object would be deleted.
type Purpose int

// The purposes.
const (
	// Remove is for an entry that is given up: a prune, an old generation or a destroy.
	Remove Purpose = iota
	// CleanUp is for a hook's delete policy.
	CleanUp
	// Recreate is for an object that is recreated because a field cannot be changed.
	Recreate
	// Swap is for a StatefulSet that is orphan-deleted and created again, so that its pods and PVCs survive.
	Swap
	// Rerun is for a Job or a hook's pod that runs again.
	Rerun
)

// Candidate is an object that a run would delete.
type Candidate struct {
	Purpose  Purpose
	ID       model.ObjectID
	Resource string
	// Entry is set for a Remove.
	Entry *state.Entry
	// Retained means that its own resource retains it.
	Retained bool
	// Live is nil if the object was not read, or does not exist.
	Live *kube.Object
	// Planned is what the plan found of the object, for a Remove.
	Planned model.Found
}

// ForRemoval is the candidate of an entry that is given up.
func ForRemoval(m *model.Removal) Candidate {
	return Candidate{Purpose: Remove, ID: m.ID, Resource: m.Resource, Entry: &m.Entry, Retained: m.Entry.Keep, Live: m.Live, Planned: m.Found}
}

// ForCleanUp is the candidate of a hook that has served.
func ForCleanUp(o *model.DesiredObject, live *kube.Object) Candidate {
	return Candidate{Purpose: CleanUp, ID: o.ID, Resource: o.Resource, Retained: o.Keep, Live: live}
}

// ForRecreate is the candidate of an object that is deleted in order to be recreated.
func ForRecreate(o *model.DesiredObject, live *kube.Object) Candidate {
	c := ForCleanUp(o, live)
	c.Purpose = Recreate
	if o.Disposable || (o.Hook != nil && o.ID.RunsOnce()) {
		c.Purpose = Rerun
	}
	return c
}

// ForSwap is the candidate of a StatefulSet that is deleted without its pods and PVCs.
func ForSwap(o *model.DesiredObject, live *kube.Object) Candidate {
	c := ForCleanUp(o, live)
	c.Purpose = Swap
	return c
}

// ForRerun is the candidate of a failed Job, or of a hook that is recreated each time.
func ForRerun(o *model.DesiredObject, live *kube.Object) Candidate {
	c := ForCleanUp(o, live)
	if o.ID.RunsOnce() {
		c.Purpose = Rerun
	}
	return c
}

// Rules decides which candidates stay, for one run.
type Rules struct {
	Request  model.Request
	Recorded *model.Recorded
	Wanted   *wanted.Index
}

type facts struct {
	Rules
	Candidate
	others *model.Others
}

type rule func(facts) model.KeepReason

// rules lists the reasons not to delete that count for each purpose. Being wanted is no reason
// where the object is recreated at once. Nor does its own resource's retain stop a rerun: a Job holds no data.
var rules = map[Purpose][]rule{
	Remove:   {stillWanted, retained, stillRead, builtIn, holdsState, borrowed, outlivesRollback, keepPolicy, notOurs},
	CleanUp:  {wantedByAnother, retained, retainedByAnother, builtIn, holdsState, keepPolicy, heldElsewhere},
	Recreate: {retained, retainedByAnother, builtIn, holdsState, keepPolicy, heldElsewhere},
	Swap:     {retained, retainedByAnother, keepPolicy, heldElsewhere},
	Rerun:    {retainedByAnother},
}

// Reason returns the first reason not to delete the candidate, if there is one. others may be nil.
func (r Rules) Reason(c Candidate, others *model.Others) model.KeepReason {
	for _, applies := range rules[c.Purpose] {
		if reason := applies(facts{r, c, others}); reason.Applies() {
			return reason
		}
	}
	return model.KeepReason{}
}

// Retains reports whether a resource's entry is to be orphaned, by its record or by the file.
func (r Rules) Retains(h model.ResourceEntry) bool {
	return h.Keep || r.Request.Retained.Covers(h.Resource, r.Recorded.Resources[h.Resource], h.Key)
}

func because(applies bool, cause model.KeepCause) model.KeepReason {
	if !applies {
		return model.KeepReason{}
	}
	return model.KeepReason{Cause: cause}
}

func stillWanted(f facts) model.KeepReason {
	if owners := f.Wanted.Owners(f.ID); len(owners) > 0 {
		return model.KeepReason{Cause: model.StillWanted, By: owners[0].Resource}
	}
	if owner := f.Wanted.OwnerOfUID(f.Entry.UID); owner != "" {
		return model.KeepReason{Cause: model.StillWanted, By: owner}
	}
	return model.KeepReason{}
}

// stillRead keeps an object that the stack no longer manages, and now reads as an Existing.
func stillRead(f facts) model.KeepReason {
	if reader := f.Wanted.Reader(f.ID); reader != "" {
		return model.KeepReason{Cause: model.Retained, By: reader}
	}
	return model.KeepReason{}
}

func wantedByAnother(f facts) model.KeepReason {
	for _, owner := range f.Wanted.Owners(f.ID) {
		if owner.Resource != f.Resource {
			return model.KeepReason{Cause: model.StillWanted, By: owner.Resource}
		}
	}
	return model.KeepReason{}
}

func retained(f facts) model.KeepReason { return because(f.Retained, model.Retained) }

// retainedByAnother looks at the stack's other resources, and at the other stacks.
// A Job that both sides run as a hook is there to be run again.
func retainedByAnother(f facts) model.KeepReason {
	counts := func(keeps, hook bool) bool { return keeps && (!hook || f.Purpose != Rerun) }
	for _, owner := range f.Wanted.Owners(f.ID) {
		if owner.Resource != f.Resource && counts(owner.Keep, owner.Hook) {
			return model.KeepReason{Cause: model.Retained, By: owner.Resource}
		}
	}
	for _, recorded := range f.Recorded.EntriesFor(f.ID) {
		// A renamed resource still runs its own Job.
		if recorded.Resource != f.Resource && f.Retains(recorded) && f.Purpose != Rerun {
			return model.KeepReason{Cause: model.Retained, By: recorded.Resource}
		}
	}
	for _, other := range f.others.Protecting(f.ID) {
		if counts(other.Keep, other.Hook) {
			return model.KeepReason{Cause: model.Retained, By: other.String()}
		}
	}
	return model.KeepReason{}
}

func keepPolicy(f facts) model.KeepReason {
	return because(model.HasKeepPolicy(f.Live), model.Retained)
}

var builtInNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

func builtIn(f facts) model.KeepReason {
	return because(f.ID.Is(object.Namespace) && slices.Contains(builtInNamespaces, f.ID.Name), model.BuiltIn)
}

func holdsState(f facts) model.KeepReason {
	return because(!f.Request.DeleteState && f.ID == f.Recorded.StateNamespace, model.HoldsState)
}

// borrowed keeps a Namespace or a CRD that a chart found in the cluster, as Helm does.
func borrowed(f facts) model.KeepReason {
	return because(f.Entry.Provenance == state.Borrowed && f.Recorded.Provenance(f.ID) == state.Borrowed, model.Borrowed)
}

// outlivesRollback keeps what came after the revision, and may have been given data since.
func outlivesRollback(f facts) model.KeepReason {
	switch {
	case !f.Request.KeepData:
	case f.ID.Is(object.CRD):
		return model.KeepReason{Cause: model.OutlivesRollback, By: "CRD"}
	case f.Request.AllowDataLoss:
	case f.ID.Is(object.PVC, object.Volume):
		return model.KeepReason{Cause: model.OutlivesRollback, By: "volume without --allow-data-loss"}
	}
	return model.KeepReason{}
}
