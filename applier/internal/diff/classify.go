package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// classify gives each of a resource's objects its action, as far as that follows from what exists.
func classify(in Input, desired *model.DesiredResource, ask *model.Questions) *model.ResourceChange {
	r := &model.ResourceChange{Resource: desired.Resource}
	for _, o := range desired.Objects {
		change := classifyObject(in, o)
		if r.Scope == model.Partial && !o.Recheck && (!r.AwaitedAgain() || !o.ID.Is(object.Job) || o.Hook != nil) {
			continue
		}
		if change.Adopts && !in.Request.AsApplied {
			ask.Others = in.Observed.Others == nil
			noteSharers(change, in.Observed.Others)
		}
		// Package owners will need them, and asking beside the dry runs saves a round trip.
		if change.Action == model.Update && !in.Request.AsApplied && change.Entry.Digest != o.Digest {
			ask.Others = in.Observed.Others == nil
		}
		if recorded := permanentOwner(in, change); recorded != "" {
			// Any other hook is there to exist, as this object does.
			if o.ID.RunsOnce() {
				r.Refused = cmp.Or(r.Refused, o.Wrap(fmt.Errorf("this hook cannot run, since %s has an object of that name: rename one of them, or pass --no-hooks", recorded)))
			}
			r.Warn("the hook %s is left out: it would overwrite the object that %s has", o.ID.Key, recorded)
			r.HooksLeftOut = append(r.HooksLeftOut, o.ID)
			continue
		}
		if !in.Request.AsApplied && r.Refused == nil {
			pickRerun(in, r, change, ask)
		}
		r.Objects = append(r.Objects, change)
	}
	return r
}

func classifyObject(in Input, o *model.DesiredObject) *model.ObjectChange {
	change := &model.ObjectChange{DesiredObject: o, Live: in.Observed.Live[o.ID], Entry: in.Recorded.Entry(o.ID)}
	if change.Entry != nil && !model.HasReplicas(o.Body.Content()) {
		change.KeptReplicas = change.Entry.Replicas
	}
	// What is in a Namespace on its way out goes with it.
	if namespace := in.Wanted.Write(o.ID.NamespaceID()); namespace.Terminating && !namespace.Applied {
		change.Live = nil
	}
	switch {
	case !model.Exists(change.Live):
		change.Action = model.Create
	case change.Entry == nil || change.Entry.IsAdoption() || !model.IsOurs(change.Entry, change.Live):
		change.Action, change.Adopts = model.Adopt, true
	default:
		change.Action = model.Update
	}
	return change
}

// noteSharers says which other stacks record an object that is adopted, or may.
func noteSharers(o *model.ObjectChange, others *model.Others) {
	for _, other := range others.On(o.ID) {
		o.OthersMasked = list.Union(o.OthersMasked, other.Masked)
		o.Note = other.String() + " has it too"
		o.Inherits = o.Inherits || (!other.Keep && !other.IsAdoption() && model.IsOurs(other.Entry, o.Live))
		o.SharedWith = list.Union(o.SharedWith, append([]string{other.StateNamespace}, other.SharedWith...))
	}
	triedBefore := o.Entry != nil && o.Entry.IsAdoption() && o.Entry.UID == string(o.Live.GetUID())
	if len(o.SharedWith) == 0 && !triedBefore && model.ManagedByAlchemy(o.Live) && others.Misses(o.ID, state.AnyNamespace) {
		o.SharedWith = []string{state.AnyNamespace}
	}
}

// permanentOwner names who holds a hook's object as one that is meant to last.
func permanentOwner(in Input, o *model.ObjectChange) string {
	if o.Hook == nil {
		return ""
	}
	for _, owner := range in.Wanted.Owners(o.ID) {
		if owner.Resource != o.Resource && !owner.Hook && (owner.Keep || o.Action != model.Create) && !o.ID.Is(object.Namespace) {
			return owner.Resource
		}
	}
	for _, other := range in.Observed.Others.Protecting(o.ID) {
		if other.Keep && !other.Hook && !o.ID.Is(object.Namespace) {
			return other.String()
		}
	}
	return ""
}

// pickRerun marks a Job or a hook that is recreated although nothing in it has changed.
func pickRerun(in Input, r *model.ResourceChange, o *model.ObjectChange, ask *model.Questions) {
	var why string
	switch {
	case o.Action == model.Create:
		if o.ID.Is(object.Job) && o.Entry != nil && o.Entry.UID != "" {
			o.Note = "it is gone, so it runs again"
		}
	case (in.Request.Force || r.WasUnready()) && o.ID.Is(object.Job) && model.HasFailed(o.Live):
		why = "it failed, so it runs again"
	case o.IsRecreatedHook() && (r.Changed() || !o.ID.RunsOnce()):
		why = model.HookRerun
	case in.Request.Force && o.ID.Is(object.Job):
		o.Note = "it has not failed, so it does not run again"
	}
	if why == "" {
		return
	}
	ask.Others = in.Observed.Others == nil
	if reason := in.rules().Reason(keep.ForRerun(o.DesiredObject, o.Live), in.Observed.Others); reason.Applies() {
		o.Note = reason.NoRecreate()
		return
	}
	o.Action, o.Rerun, o.Note = model.Recreate, true, why
}

// keepNeededWrites keeps, of an unchanged resource's objects, those that need a write. With none, the resource stays untouched.
func keepNeededWrites(in Input, r *model.ResourceChange) {
	if r.Scope != model.Partial {
		return
	}
	r.Objects = list.Filter(r.Objects, func(o *model.ObjectChange) bool {
		switch {
		case !o.Recheck:
			return o.Action == model.Create || o.Action == model.Recreate
		case o.Action == model.Create:
			return !o.IsTransient()
		}
		markedStale := slices.ContainsFunc(in.Recorded.EntriesFor(o.ID), func(h model.ResourceEntry) bool { return h.Stale })
		return o.Action != model.None || (o.Labels == model.LabelsDropping && markedStale)
	})
	switch {
	case r.AwaitedAgain():
		r.Note("its last wait did not pass, so it is awaited again")
	case len(r.Objects) == 0 && r.Refused == nil:
		r.Scope, r.Tentative, r.Pending, r.Left = model.Unchanged, false, false, nil
	}
}
