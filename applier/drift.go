package applier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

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
func (a *Applier) Drift(ctx context.Context, plan *schema.Plan, o DriftOptions) (drifted *DriftReport, err error) {
	stack, files := plan.Stack, plan
	if plan.Resources == nil {
		files = nil
	}
	request := a.options.request(&schema.Plan{Stack: stack}, inspectMode)
	request.MissingOnly = o.MissingOnly
	err = a.inSession(ctx, request, func(s *session) error {
		if err := s.mustBeDeployed(ctx); err != nil {
			return err
		}
		applied, err := lastApplied(ctx, s, files)
		if err != nil {
			return err
		}
		p, err := s.plan(ctx, applied)
		if err != nil {
			return err
		}
		in := drift.Input{Request: s.request, Recorded: s.recorded, Desired: p.desired, Changes: p.changes, Find: p.observer.Find}
		findings, err := drift.Find(ctx, in)
		if err != nil {
			return err
		}
		drifted = &DriftReport{
			Stack: stack.Name, Stage: stack.Stage, Objects: []Drift{},
			Unapplied: drift.Unapplied(in, resolve.WithNumberedPorts(files), p.resolver.Values.SameAsApplied), Unchecked: drift.Unchecked(in),
		}
		var repaired map[*model.DesiredObject]bool
		drifted.Result, repaired, err = repair(ctx, p, findings, o)
		for _, f := range findings {
			if f.Err != nil {
				failure := DriftFailure{Resource: f.Resource, ObjectRef: refOf(f.Entry.Key, f.Entry.Version), Error: s.out.Masker.Text(f.Err.Error())}
				drifted.Failures = append(drifted.Failures, failure)
				err = errors.Join(err, fmt.Errorf("%s: %s could not be checked: %w", f.Resource, f.Entry.Key, f.Err))
				continue
			}
			found := describer{&s.out.Masker}.drift(f, repaired)
			if len(s.recorded.Clusters) > 1 {
				found.Cluster = s.clusters.Record(f.Entry.Cluster).Name
			}
			drifted.Objects = append(drifted.Objects, found)
		}
		return err
	})
	return drifted, err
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

// repair carries out just the changes that repair or revert, and says which objects that wrote.
func repair(ctx context.Context, p *pipeline, findings []drift.Finding, o DriftOptions) (*Result, map[*model.DesiredObject]bool, error) {
	changes, refused := drift.Repairs(p.changes, findings, o.Repair, o.Revert)
	if changes.Empty() {
		return nil, nil, refused
	}
	changes, err := p.checkOwners(ctx, changes)
	if err != nil {
		return nil, nil, err
	}
	if p.changes, err = p.guard.Check(ctx, changes); err != nil {
		return nil, nil, err
	}
	result, done, err := p.carryOut(ctx)
	if done == nil {
		return nil, nil, err
	}
	return result, done.Applied, errors.Join(err, refused)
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
