package applier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/check"
	"github.com/alchemy/alchemy/applier/internal/drift"
	"github.com/alchemy/alchemy/applier/internal/history"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/resolve"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/state/revision"
	"github.com/alchemy/alchemy/schema"
)

// Drift reports the objects that were deleted or changed out of band, and repairs them if asked to.
// It compares with what was last applied. The plan needs only its Stack. If its Resources are not nil, as in any
// compiled plan, they supply what the history lacks, and the report says which of them have not been applied.
// If some objects cannot be checked, it returns both the report and an error.
//
// A repair must meet the plan's policies. If it restores an object that a chart looks up, the stack is
// compared again, and Options.Approve is called for any further repairs.
func (a *Applier) Drift(ctx context.Context, plan *schema.Plan, o DriftOptions) (*DriftReport, error) {
	request := a.options.request(&schema.Plan{Stack: plan.Stack}, inspectMode)
	request.MissingOnly = o.MissingOnly
	var report *DriftReport
	written := map[model.ObjectID]bool{}
	for {
		pass := &driftPass{plan: plan, options: o, written: written}
		err := a.inSession(ctx, request, func(s *session) error { return pass.run(ctx, s) })
		if pass.report != nil {
			report = pass.report.after(report)
		}
		if !pass.again {
			return report, err
		}
	}
}

// driftPass is one comparison with the cluster, and the repairs that it allows.
type driftPass struct {
	plan    *schema.Plan
	options DriftOptions
	// written has the objects that any pass has repaired. None is repaired twice, so that the passes end.
	written map[model.ObjectID]bool

	report *DriftReport
	// again means that the repairs succeeded, and changed what a chart asks the cluster about.
	again bool
}

func (d *driftPass) run(ctx context.Context, s *session) error {
	files := d.plan
	if files.Resources == nil {
		files = nil
	}
	if err := s.mustBeDeployed(ctx); err != nil {
		return err
	}
	applied, err := lastApplied(ctx, s, files)
	if err != nil {
		return err
	}
	applied = new(*applied)
	applied.Policies, applied.CheckPolicies = d.plan.Policies, d.plan.CheckPolicies
	p, err := s.plan(ctx, applied)
	if err != nil {
		return err
	}
	in := drift.Input{Request: s.request, Recorded: s.recorded, Desired: p.desired, Changes: p.changes, Find: p.observer.Find}
	findings, err := drift.Find(ctx, in)
	if err != nil {
		return err
	}
	d.report = &DriftReport{
		Stack: d.plan.Name, Stage: d.plan.Stage, Objects: []Drift{},
		Unapplied: drift.Unapplied(in, resolve.WithNumberedPorts(files), p.resolver.Values.SameAsApplied), Unchecked: drift.Unchecked(in),
	}
	changes, lacksSecrets := drift.Repairs(p.changes, list.Filter(findings, func(f drift.Finding) bool { return !d.written[model.IDOf(f.Entry)] }), d.options.Repair, d.options.Revert)
	var repaired map[*model.DesiredObject]bool
	if !changes.Empty() {
		d.report.Result, repaired, err = d.repair(ctx, p, changes)
	}
	for _, f := range list.Filter(findings, func(f drift.Finding) bool { return f.Change != nil && repaired[f.Change.DesiredObject] }) {
		d.written[f.Change.ID], d.again = true, d.again || err == nil && drift.AffectsCharts(in, f)
	}
	return errors.Join(err, lacksSecrets, d.describe(s, findings, repaired))
}

// describe adds the findings to the report. Its error names the objects that could not be checked.
func (d *driftPass) describe(s *session, findings []drift.Finding, repaired map[*model.DesiredObject]bool) (err error) {
	for _, f := range findings {
		if f.Err != nil {
			failure := DriftFailure{Resource: f.Resource, ObjectRef: refOf(f.Entry.Key, f.Entry.Version), Error: s.out.Masker.Text(f.Err.Error())}
			d.report.Failures = append(d.report.Failures, failure)
			err = errors.Join(err, fmt.Errorf("%s: %s could not be checked: %w", f.Resource, f.Entry.Key, f.Err))
			continue
		}
		found := describer{&s.out.Masker}.drift(f, repaired)
		if len(s.recorded.Clusters) > 1 {
			found.Cluster = s.clusters.Name(f.Entry.Cluster)
		}
		d.report.Objects = append(d.report.Objects, found)
	}
	return err
}

// after adds to the report the repairs of the passes before it. earlier is nil if there were none.
func (r *DriftReport) after(earlier *DriftReport) *DriftReport {
	if earlier == nil {
		return r
	}
	r.Objects = append(list.Filter(earlier.Objects, func(d Drift) bool { return d.Repaired }), r.Objects...)
	if r.Result != nil {
		earlier.Result.add(r.Result)
	}
	r.Result = earlier.Result
	return r
}

// lastApplied is the plan to compare with: the history's if there is one, or else the files', which may be nil.
func lastApplied(ctx context.Context, s *session, files *schema.Plan) (*schema.Plan, error) {
	restored, err := history.LastApplied(ctx, s.revisions(), s.recorded, s.request.Stack, files)
	if err != nil && !errors.Is(err, revision.ErrLost) {
		return nil, fmt.Errorf("reading what was last applied: %w", err)
	}
	if err != nil {
		s.out.Warn("", "what was last applied cannot be read, so it is not compared with: %v", err)
	}
	if restored == nil {
		return cmp.Or(files, &schema.Plan{Stack: s.request.Stack}), nil
	}
	restored.LeaveOut(onUnreachableClusters(ctx, s), s.request.Stack)
	s.useStoredPlan(restored)
	return restored.Plan, nil
}

// onUnreachableClusters names the resources that cannot be compared, so that they do not stop the report on the others.
func onUnreachableClusters(ctx context.Context, s *session) []string {
	byCluster := list.GroupBy(s.recorded.IDs(), func(id string) string { return s.recorded.Resources[id].Cluster })
	if len(byCluster) < 2 || len(s.request.Only) > 0 {
		return nil
	}
	return slices.Concat(parallel.Map(slices.Collect(maps.Keys(byCluster)), func(label string) []string {
		if _, err := s.clusters.Reach(ctx, label); errors.Is(err, cluster.ErrUnreachable) || errors.Is(err, cluster.ErrGone) {
			return byCluster[label]
		}
		return nil
	})...)
}

// repair carries out the changes that repair or revert, and says which objects that wrote.
func (d *driftPass) repair(ctx context.Context, p *pipeline, changes *model.ChangeSet) (*Result, map[*model.DesiredObject]bool, error) {
	changes, err := d.checkPolicies(ctx, changes)
	if err == nil {
		changes, err = p.checkOwners(ctx, changes)
	}
	if err == nil {
		p.changes, err = p.guard.Check(ctx, changes)
	}
	if err != nil {
		return nil, nil, err
	}
	result, done, err := p.carryOut(ctx)
	if done == nil {
		return nil, nil, err
	}
	return result, done.Applied, err
}

// checkPolicies refuses each resource whose repair violates a rule. The exemptions come from the files, as the rules do.
func (d *driftPass) checkPolicies(ctx context.Context, changes *model.ChangeSet) (*model.ChangeSet, error) {
	written := list.GroupBy(d.plan.Resources, func(spec schema.Resource) string { return spec.ID })
	checked, err := check.Policies(ctx, d.plan.CheckPolicies, list.Map(changes.Resources, func(r *model.ResourceChange) *model.DesiredResource {
		sent := &model.DesiredResource{Resource: r.Resource, Objects: list.Map(r.Objects, func(o *model.ObjectChange) *model.DesiredObject { return o.DesiredObject })}
		if specs := written[r.ID]; specs != nil {
			sent.Spec = new(*r.Spec)
			sent.Spec.Exempt = specs[0].Exempt
		}
		return sent
	}))
	if err != nil {
		return nil, err
	}
	changes = changes.Clone()
	for n, r := range changes.Resources {
		r.Refused, r.Warnings = checked[n].Refused, checked[n].Warnings
	}
	return changes, nil
}

func (d describer) drift(f drift.Finding, repaired map[*model.DesiredObject]bool) Drift {
	found := Drift{Resource: f.Resource, ObjectRef: refOf(f.Entry.Key, f.Entry.Version), Missing: f.Missing, Note: d.masker.Text(f.Note)}
	if f.Change == nil {
		return found
	}
	found.Repaired, found.Fields = repaired[f.Change.DesiredObject], d.fieldChanges(f.Change)
	for n, field := range found.Fields {
		found.Fields[n].Manager = managers.ChangedBy(f.Change.Live, field.Path)
		if field.Before != nil { // a field that differs and has no other owner was written by an undo
			found.Fields[n].Manager = cmp.Or(found.Fields[n].Manager, kube.FieldManager)
		}
	}
	return found
}
