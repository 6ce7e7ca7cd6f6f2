package resolve

import (
	"cmp"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/preserve"
	"github.com/alchemy/alchemy/internal/k8s/crdschema"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/internal/state"
)

// preserve makes a resource's bodies final, with what they must keep of the live objects.
func (r *Resolver) preserve(d *model.DesiredResource, live model.Live) error {
	for _, o := range d.Objects {
		r.Out.Masker.AddBody(o.Body.Content(), o.Body.SecretFields())
		if warning := sops.Warning(o.Body.Content()); warning != "" && d.Scope == model.Whole && !d.Spec.AllowCiphertext {
			d.Warn("%s", warning)
		}
	}
	if err := r.checkValues(d, live); err != nil {
		return err
	}
	d.Refused = cmp.Or(d.Refused, r.checkOutputs(&d.Resource))
	r.leaveObjects(d, live)
	r.keepEarlierHooks(d)
	r.markRechecks(d, live)
	objects, notes, err := preserve.Objects(preserve.Input{
		Resource: d, Live: live, Recorded: r.Recorded,
		Sizes: r.Request.KeepData, Secrets: r.keepsLiveSecrets(&d.Resource), Unavailable: r.Values.Unavailable(d.Spec),
		SecretSwitches: slices.Contains(r.Request.Stored.SecretSwitches, d.ID),
	})
	d.Objects, d.Notes = objects, slices.Concat(d.Notes, notes)
	return err
}

// leaveObjects sets aside the objects that the run must not write, though their resource is applied.
func (r *Resolver) leaveObjects(d *model.DesiredResource, live model.Live) {
	d.Objects = list.Filter(d.Objects, func(o *model.DesiredObject) bool {
		note := r.reasonToLeave(d, o, live[o.ID])
		if note == "" {
			return true
		}
		d.Left = append(d.Left, model.LeftObject{DesiredObject: o, Note: note, Mark: r.Values.SpecFingerprint(d.Spec)})
		if entry := r.Recorded.Entry(o.ID); entry != nil && o.Index != model.FromChart {
			r.Values.Set(late.UID(d.ID, o.Index), entry.UID)
		}
		return false
	})
}

func (r *Resolver) reasonToLeave(d *model.DesiredResource, o *model.DesiredObject, live *kube.Object) string {
	entry := r.Recorded.Entry(o.ID)
	switch {
	case r.Request.KeepData && o.ID.Is(object.CRD) && model.Exists(live):
		return "a rollback leaves a CRD as it is"
	case r.Request.KeepData && o.Ref.Plural != "" && o.Ref.Version != o.Version:
		note := model.NotAccepted + "the version " + o.Version + " is no longer served"
		d.Warn("%s is %s", o.ID.Key, note)
		return note
	case d.OnlyEnsures(o) && o.ID.Is(object.CRD) && model.Exists(live) && r.foundInCluster(o.ID) && crdschema.Removes(live.Object, o.Body.Content()):
		return "skipped: this copy in crds/ would remove a field or a version from a CRD that the stack did not create"
	case !o.ID.Is(object.Job) && (o.Hook == nil || !o.ID.RunsOnce()):
	case r.Request.SkipJobs && (o.Hook == nil || d.Release.Event != model.OnRollback):
		return "a rollback runs no Job again; --rerun-jobs does"
	case r.Request.RestoredRevision == 0 && entry != nil && entry.Skipped != "" && (entry.Digest == o.Digest || entry.Skipped == r.Values.SpecFingerprint(d.Spec)):
		return "a rollback skipped it, so it counts as done until its spec changes"
	}
	return ""
}

// foundInCluster reports whether a CRD that exists is known to have been created by someone else.
func (r *Resolver) foundInCluster(id model.ObjectID) bool {
	provenance := r.Recorded.Provenance(id)
	return r.Recorded.Entry(id) == nil || provenance == state.Adopted || provenance == state.Borrowed
}

// keepEarlierHooks keeps the hooks that a release no longer renders.
func (r *Resolver) keepEarlierHooks(d *model.DesiredResource) {
	if d.Spec.Chart == nil || d.Scope != model.Whole {
		return
	}
	records := map[string]*state.Resource{d.ID: d.Record}
	if d.Record == nil {
		records = r.Recorded.Resources // the release may have had another id
	}
	wanted := d.Wants()
	for _, record := range records {
		if record == nil || record.Identity != d.Spec.Identity || record.Cluster != d.Cluster.Label {
			continue
		}
		for _, entry := range record.Objects {
			if id := model.IDOf(entry); model.OutlivesRender(id, entry.Hook) && !entry.Old && !slices.Contains(wanted, id) {
				d.IdleHooks = append(d.IdleHooks, id)
			}
		}
	}
}

// markRechecks picks the objects of an unchanged resource that are compared with the cluster.
func (r *Resolver) markRechecks(d *model.DesiredResource, live model.Live) {
	asApplied := r.Request.AsApplied
	if d.Scope != model.Partial || !asApplied && !r.Request.Refresh {
		return
	}
	for _, o := range d.Objects {
		entry := r.Recorded.EntryBy(d.ID, o.ID)
		o.Recheck = entry != nil && entry.IsApplied() && o.Hook == nil && (asApplied || !o.ID.Is(object.Job))
		if o.Recheck && !model.Exists(live[o.ID]) && !asApplied && o.Index != model.FromChart {
			// It is created again, so what follows it cannot use the recorded values.
			r.Values.Set(late.UID(d.ID, o.Index), "")
			r.Values.Set(late.Address(d.ID, o.Index), "")
		}
	}
}
