package history

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/preserve"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Compare says how a stored plan's objects differ from an earlier one's, which may be nil.
// It asks no cluster and no secret source, so late values stay as written, and charts are rendered as by `alchemy build`.
// A resource with no fingerprint is always compared. event says which of a changed chart's hooks run.
func Compare(ctx context.Context, earlier, later *Restored, event model.HookEvent, masker *mask.Masker) (*model.ChangeSet, error) {
	if earlier == nil {
		earlier = &Restored{Plan: &schema.Plan{}}
	}
	before, after := byID(earlier.Plan), byID(later.Plan)
	isUnknown := func(id string) bool { return later.Stored.Unknown[id] || earlier.Stored.Unknown[id] }
	isCompared := func(id string) bool {
		old, spec := before[id], after[id]
		return !isUnknown(id) && (old == nil || spec == nil || spec.Fingerprint == "" || old.Fingerprint != spec.Fingerprint)
	}
	c := comparison{plan: later.Plan, event: event, retained: model.RetainedBy(later.Plan)}
	var err error
	if c.earlier, c.later, err = newSides(ctx, earlier.Plan, later.Plan, isCompared, masker); err != nil {
		return nil, err
	}
	changes := &model.ChangeSet{Notes: slices.Concat(changedCiphertexts(earlier.Plan, later.Plan), changedFields(earlier.Plan, later.Plan))}
	for _, spec := range later.Plan.Resources {
		r := &model.ResourceChange{Resource: model.Resource{ID: spec.ID, Spec: after[spec.ID], Scope: model.Unchanged}}
		changes.Resources = append(changes.Resources, r)
		if isUnknown(spec.ID) {
			r.Note("one of the two revisions does not have it, or its key cannot be read")
		} else if isCompared(spec.ID) {
			c.resource(r, before[spec.ID])
		}
	}
	for _, id := range slices.Sorted(maps.Keys(before)) {
		if after[id] == nil {
			removed := &model.RemovedResource{ID: id, Record: &state.Resource{Kind: before[id].Kind}}
			removed.Removals = c.removals(before[id], c.earlier.byResource[id])
			changes.RemovedResources = append(changes.RemovedResources, removed)
		}
	}
	return changes, nil
}

func byID(plan *schema.Plan) map[string]*schema.Resource {
	specs := map[string]*schema.Resource{}
	for n, spec := range plan.Resources {
		specs[spec.ID] = &plan.Resources[n]
	}
	return specs
}

// changedCiphertexts names the encrypted files that differ, since no object here shows a secret's value.
func changedCiphertexts(earlier, later *schema.Plan) (notes []string) {
	before, after := ciphertexts(earlier), ciphertexts(later)
	for _, path := range slices.Sorted(maps.Keys(after)) {
		if before[path] != "" && after[path] != "" && before[path] != after[path] {
			notes = append(notes, "the encrypted file "+path+" changed")
		}
	}
	return notes
}

func ciphertexts(plan *schema.Plan) map[string]string {
	files := slices.Clone(plan.Secrets)
	for _, r := range plan.Resources {
		files = append(files, r.Encrypted...)
	}
	byPath := map[string]string{}
	for _, file := range files {
		byPath[file.Path] = file.Ciphertext
	}
	return byPath
}

type comparison struct {
	earlier, later side
	retained       model.Retention
	// plan is the later one.
	plan  *schema.Plan
	event model.HookEvent
}

func (c comparison) resource(r *model.ResourceChange, old *schema.Resource) {
	r.Scope = model.Whole
	if old != nil {
		r.Record = &state.Resource{Identity: old.Identity, Fingerprint: cmp.Or(old.Fingerprint, "compared")}
	}
	earlier := c.earlier.byResource[r.ID]
	// A chart may have one object as several hooks.
	unmatched := list.GroupBy(earlier, func(o *model.DesiredObject) model.ObjectID { return o.ID })
	var all []*model.ObjectChange
	for _, o := range c.later.byResource[r.ID] {
		was := c.earlier.first[o.ID]
		if own := unmatched[o.ID]; len(own) > 0 {
			was, unmatched[o.ID] = own[0], own[1:]
		}
		change := &model.ObjectChange{DesiredObject: o, Action: model.Create}
		if was != nil {
			change.Live = &kube.Object{Object: was.Body.Content()}
			change.DesiredObject = withIgnoredFields(r, o, change.Live)
			change.Action, change.Differences = model.Update, fields.Compare(change.Live.Object, change.Body.Content())
			if before, after := change.Live.GetAPIVersion(), o.Body.Content()["apiVersion"]; before != after {
				change.Differences = append(change.Differences, fields.Difference{Path: "apiVersion", Before: before, After: after})
			}
		}
		all = append(all, change)
	}
	dropped := list.Filter(earlier, func(o *model.DesiredObject) bool { return slices.Contains(unmatched[o.ID], o) })
	if len(dropped) == 0 && !slices.ContainsFunc(all, differs) {
		return // the same objects run no hook
	}
	release := &model.Release{IsUpgrade: old != nil && old.Identity == r.Spec.Identity, Event: c.event}
	r.Objects = list.Filter(withHooksRun(all, release), differs)
	if old != nil {
		r.Removals = c.removals(old, list.Filter(dropped, func(o *model.DesiredObject) bool {
			return !release.IsUpgrade || !model.OutlivesRender(o.ID, o.Hook != nil)
		}))
	}
}

func differs(o *model.ObjectChange) bool { return o.Action != model.Update || len(o.Differences) > 0 }

// withHooksRun leaves out the hooks that do not run, and gives those that do the action that a plan would.
func withHooksRun(objects []*model.ObjectChange, release *model.Release) []*model.ObjectChange {
	objects = list.Filter(objects, func(o *model.ObjectChange) bool { return !release.IsIdle(o.DesiredObject) })
	for _, o := range list.Filter(objects, func(o *model.ObjectChange) bool { return o.Hook != nil && o.Action == model.Update }) {
		if isCleanedUp(o.DesiredObject) {
			o.Action, o.Live, o.Differences = model.Create, nil, nil
		} else if o.IsRecreatedHook() {
			o.Action, o.Rerun, o.Note = model.Recreate, true, model.HookRerun
		}
	}
	return objects
}

// isCleanedUp reports whether the object is a hook that is gone once it has run.
func isCleanedUp(o *model.DesiredObject) bool {
	return o.Hook != nil && o.DeletedBy(model.DeleteOnSuccess)
}

// withIgnoredFields gives an object the earlier values of the fields that the stack ignores, as an apply would.
func withIgnoredFields(r *model.ResourceChange, o *model.DesiredObject, earlier *kube.Object) *model.DesiredObject {
	if len(r.Spec.Ignore) == 0 {
		return o
	}
	preserved, notes, err := preserve.Objects(preserve.Input{
		Resource: &model.DesiredResource{Resource: r.Resource, Objects: []*model.DesiredObject{o}},
		Live:     model.Live{o.ID: earlier}, Recorded: model.NewRecorded(&state.State{}, model.ObjectID{}),
	})
	if err != nil {
		return o // the compiler has checked the rules
	}
	for _, note := range notes {
		r.Note("%s", note)
	}
	return preserved[0]
}

func (c comparison) removals(old *schema.Resource, objects []*model.DesiredObject) []*model.Removal {
	return list.Map(slices.DeleteFunc(slices.Clone(objects), isCleanedUp), func(o *model.DesiredObject) *model.Removal {
		live := &kube.Object{Object: o.Body.Content()}
		m := &model.Removal{ID: o.ID, Resource: old.ID, Entry: state.Entry{Version: o.Version}, Found: model.Found{Live: live}}
		switch {
		case c.later.first[o.ID] != nil:
			m.Kept = model.KeepReason{Cause: model.StillWanted, By: c.later.first[o.ID].Resource}
		case old.Retain || isExisting(c.plan, o.ID.Key) || model.HasKeepPolicy(live) || c.retained.Covers(old.ID, &state.Resource{Identity: old.Identity}, o.ID.Key):
			m.Kept = model.KeepReason{Cause: model.Retained}
		default:
			if inside := c.later.within(o); inside != nil {
				m.Kept = model.KeepReason{Cause: model.Needed, By: inside.ID.String()}
			}
		}
		return m
	})
}
