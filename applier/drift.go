package applier

import (
	"cmp"
	"context"
	"errors"

	"github.com/alchemy/alchemy/applier/internal/drift"
	"github.com/alchemy/alchemy/applier/internal/managers"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/schema"
)

// Drift reports the objects that were deleted or changed out of band, and mends them if asked to.
func (a *Applier) Drift(ctx context.Context, plan *schema.Plan, o DriftOptions) (drifted *DriftReport, err error) {
	request := a.options.request(plan, model.Repair)
	request.MissingOnly = o.MissingOnly
	err = a.inSession(ctx, request, func(s *session) error {
		if err := s.mustBeDeployed(); err != nil {
			return err
		}
		p, err := s.plan(ctx, plan)
		if err != nil {
			return err
		}
		findings, err := drift.Find(ctx, drift.Input{Request: request, Recorded: s.recorded, Desired: p.desired, Changes: p.changes, Find: p.observer.Find})
		if err != nil {
			return err
		}
		drifted = &DriftReport{Stack: plan.Name, Stage: plan.Stage, Objects: []Drift{}, Unapplied: drift.Unapplied(request, s.recorded, p.desired)}
		var mended map[*model.DesiredObject]bool
		drifted.Result, mended, err = mend(ctx, p, findings, o)
		for _, f := range findings {
			drifted.Objects = append(drifted.Objects, describer{&s.out.Masker}.drift(f, mended))
		}
		return err
	})
	return drifted, err
}

// mend carries out just the changes that repair or revert, and says which objects that wrote.
func mend(ctx context.Context, p *pipeline, findings []drift.Finding, o DriftOptions) (*Result, map[*model.DesiredObject]bool, error) {
	changes, refused := drift.Mending(p.changes, findings, o.Repair, o.Revert)
	if changes.Empty() {
		return nil, nil, refused
	}
	var err error
	if p.changes, err = p.guard.Check(ctx, changes); err != nil {
		return nil, nil, err
	}
	result, done, err := p.carryOut(ctx)
	if done == nil {
		return nil, nil, err
	}
	return result, done.Applied, errors.Join(err, refused)
}

func (d describer) drift(f drift.Finding, mended map[*model.DesiredObject]bool) Drift {
	found := Drift{Resource: f.Resource, ObjectRef: refOf(f.Claim.Key, f.Claim.Version), Missing: f.Missing, Note: d.masker.Text(f.Note)}
	if f.Change == nil {
		return found
	}
	found.Mended, found.Fields = mended[f.Change.DesiredObject], d.fieldChanges(f.Change)
	for n, field := range found.Fields {
		found.Fields[n].Manager = managers.ChangedBy(f.Change.Live, field.Path)
		if field.Before != nil { // a field that differs and has no other owner was written by an undo
			found.Fields[n].Manager = cmp.Or(found.Fields[n].Manager, kube.FieldManager)
		}
	}
	return found
}
