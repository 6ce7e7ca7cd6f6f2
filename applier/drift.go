package applier

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Drift reports the objects that were deleted or changed out of band, and mends them if asked to.
func (a *Applier) Drift(ctx context.Context, plan *schema.Plan, o DriftOptions) (report *DriftReport, err error) {
	err = a.within(ctx, plan.Stack, drifting, func(r *run) (err error) {
		if !r.deployed {
			return fmt.Errorf("stack %s, stage %s, is not deployed on %s", plan.Name, plan.Stage, r.home)
		}
		found, err := r.findDrift(ctx, plan, o)
		if err != nil {
			return err
		}
		report = &DriftReport{Stack: plan.Name, Stage: plan.Stage, Objects: []Drift{}, Unapplied: r.unapplied()}
		report.Result, err = r.mend(ctx, found, o)
		for _, f := range found {
			f.Mended = f.item != nil && f.item.applied.Load() != nil
			report.Objects = append(report.Objects, f.Drift)
		}
		return err
	})
	return report, err
}

// isApplied reports whether the resource, as written, is what was last applied. Unset secrets are taken to be the same.
func (r *run) isApplied(s *step) bool {
	return !s.changed() || (s.fingerprint == "" && r.sameAsWritten(s) && !s.replaces())
}

func (r *run) unapplied() (ids []string) {
	for _, s := range filter(r.steps, func(s *step) bool { return s.extent == untouched }) {
		ids = append(ids, s.ID)
	}
	return append(ids, filter(r.before.IDs(), func(id string) bool { return r.byID[id] == nil && len(r.Only) == 0 })...)
}

// finding is one recorded object under examination. It has no item if the stack's body for it is not known.
type finding struct {
	Drift
	claim *state.Claim
	item  *item
}

func (r *run) findDrift(ctx context.Context, plan *schema.Plan, o DriftOptions) ([]*finding, error) {
	if err := r.resolve(ctx, plan); err != nil {
		return nil, err
	}
	var findings []*finding
	for _, id := range r.before.IDs() {
		s, items := r.byID[id], map[place]*item{}
		if (s == nil && len(r.Only) > 0) || (s != nil && s.extent == unselected) {
			continue
		}
		if s != nil {
			if s.refused != nil {
				return nil, s.refused
			}
			s.classify(&r.wanted)
			for _, i := range filter(s.items, func(i *item) bool { return i.hook == nil }) {
				items[i.place] = i
			}
		}
		for _, claim := range r.before.Resources[id].Objects {
			if !claim.Old && !claim.Hook && claim.UID != "" {
				findings = append(findings, &finding{Drift{Resource: id, ObjectRef: refOf(claim.Key, claim.Version)}, claim, items[placeOf(claim)]})
			}
		}
	}
	if err := r.findMissing(ctx, findings); err != nil {
		return nil, err
	}
	if !o.MissingOnly {
		if err := r.findChanged(ctx, filter(findings, func(f *finding) bool { return f.item != nil && !f.Missing })); err != nil {
			return nil, err
		}
	}
	return filter(findings, func(f *finding) bool {
		return (f.Missing && !f.claim.Transient) || len(f.Fields) > 0 || (!f.Missing && f.Note != "")
	}), nil
}

func (r *run) findMissing(ctx context.Context, findings []*finding) error {
	var batch reads
	var unread []*finding
	for _, f := range findings {
		if f.item != nil {
			if f.Missing = f.item.action == Create; f.Missing && f.item.unknown {
				f.item, f.Note = nil, "set its secrets to repair it"
			}
			continue
		}
		member, err := r.fleet.Reach(ctx, r.sites.record(f.claim.Cluster))
		if err != nil {
			return fmt.Errorf("%s: %w", f.Resource, err)
		}
		apis, err := member.Client.APIs(ctx)
		if err != nil {
			return err
		}
		at := r.sites.of(member)
		ref, err := r.address(ctx, at, apis, f.claim)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", f.Resource, f.claim.Key, err)
		}
		if f.Missing = ref.Plural == ""; !f.Missing {
			unread = append(unread, f)
			batch.add(at, &kube.Read{Ref: ref, Detail: kube.Metadata})
		}
	}
	for n, read := range batch.run(ctx) {
		if read.Err != nil {
			return fmt.Errorf("%s: %s: %w", unread[n].Resource, unread[n].claim.Key, read.Err)
		}
		if unread[n].Missing = read.Object == nil || terminating(read.Object); unread[n].Missing {
			unread[n].Note = "left to apply"
		}
	}
	return nil
}

// findChanged asks the server what applying each object again would change. That passes over defaults, other managers' fields and other spellings.
func (r *run) findChanged(ctx context.Context, findings []*finding) error {
	err := each(filter(r.steps, func(s *step) bool { return s.writes() && (s.Chart != nil || s.fingerprint == "") }), func(s *step) error {
		volatile, err := r.volatile(ctx, s)
		for i, paths := range volatile {
			i.keepLive(paths)
			i.volatile = len(paths) > 0
		}
		return s.fault(err)
	})
	if err != nil {
		return err
	}
	return each(findings, func(f *finding) error {
		i := f.item
		if binding, err := r.try(ctx, i); binding || kube.IsFinal(err) {
			f.Note, f.item = r.masker.Text(err.Error()), nil
		} else if err != nil {
			return i.fault(err)
		}
		// A body that is not what was sent, for no reason that a second render shows, as with
		// a chart that stamps the time, proves only what another manager did.
		unexplained := i.digest != f.claim.Digest && !i.volatile
		ours := map[string]bool{}
		for _, d := range i.differences {
			ours[d.Path] = unexplained && d.Before != nil && changedBy(i.live, d.Path) == ""
		}
		i.keepLive(ours)
		i.differences = slices.DeleteFunc(i.differences, func(d fields.Difference) bool { return ours[d.Path] })
		f.Fields = r.fieldChanges(i)
		for n := range f.Fields {
			// A field that differs and has no other owner was written by an undo.
			if field := &f.Fields[n]; field.Before != nil {
				field.Manager = cmp.Or(changedBy(i.live, field.Path), kube.FieldManager)
			} else {
				field.Manager = changedBy(i.live, field.Path)
			}
		}
		return nil
	})
}

// keepLive gives the body the live values at those paths, so that they are neither reported nor reverted.
func (i *item) keepLive(paths map[string]bool) {
	if i.live == nil || len(paths) == 0 {
		return
	}
	live := fields.Leaves(i.live.Object)
	i.Body = fields.MapLeaves("", i.Body, func(path string, leaf any) any {
		if paths[path] && live[path] != nil {
			return live[path]
		}
		return leaf
	}).(map[string]any)
}
