// Package guard sends every delete. It asks package cascade what each change takes with it, and decides what
// that means: once for the plan, and again, on the object as it is then, just before the change is made.
package guard

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/alchemy/alchemy/applier/internal/cascade"
	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/neighbours"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// Guard guards one run.
type Guard struct {
	keep.Rules
	Clusters   *clusters.Set
	Neighbours *neighbours.Reader
	Cascade    *cascade.Reader
	Out        *report.Reporter
}

// Check returns the changes with what stays after all, with what each change takes with it, and with a refusal for each loss.
func (g Guard) Check(ctx context.Context, unchecked *model.ChangeSet) (*model.ChangeSet, error) {
	changes := unchecked.Clone()
	if len(changes.Removals()) == 0 {
		return g.CheckObjects(ctx, changes, changes)
	}
	planned, verdicts, err := g.settleRemovals(ctx, changes)
	if err != nil {
		return nil, err
	}
	refusals, err := g.refuseOrphanedPods(ctx, changes.Removals())
	if err != nil {
		return nil, err
	}
	refusals = append(refusals, g.describeRemovals(planned, verdicts)...)
	refusePredecessors(changes, verdicts)
	ofObjects, err := g.checkObjects(ctx, changes, func() *Planned { return planned })
	addRefusals(changes, append(refusals, ofObjects...))
	return changes, err
}

// CheckObjects is Check for a resource that is planned again, within the run's changes. Recheck sees to its removals.
func (g Guard) CheckObjects(ctx context.Context, unchecked, run *model.ChangeSet) (*model.ChangeSet, error) {
	changes, index := unchecked.Clone(), sync.OnceValue(func() *Planned { return g.Index(run) })
	refusals, err := g.checkObjects(ctx, changes, index)
	addRefusals(changes, refusals)
	if predecessors := predecessorsOf(changes); err == nil && len(predecessors) > 0 {
		var verdicts []*removalVerdict
		verdicts, err = g.assessRemovals(ctx, index(), predecessors, time.Time{})
		refusePredecessors(changes, verdicts)
	}
	return changes, err
}

// Recheck fails if one of the removals would be refused by now, so that none of them starts.
func (g Guard) Recheck(ctx context.Context, planned *Planned, removals []*model.Removal) error {
	verdicts, err := g.assessRemovals(ctx, planned, removals, time.Now())
	refused := &model.ChangeSet{}
	addRefusals(refused, list.Map(verdicts, g.refuseRemoval))
	return cmp.Or(err, refused.Refusal())
}

func addRefusals(changes *model.ChangeSet, refusals []*refusal) {
	shown := map[string]bool{}
	for _, r := range refusals {
		if r != nil && !shown[r.subject] {
			shown[r.subject], changes.Refusals = true, append(changes.Refusals, r.prefix+r.message)
		}
	}
}

// removalVerdict is the verdict on one object, which several resources may give up.
type removalVerdict struct {
	question
	verdict
	removals []*model.Removal
}

// assessRemovals asks once for each object that is deleted.
func (g Guard) assessRemovals(ctx context.Context, planned *Planned, removals []*model.Removal, since time.Time) ([]*removalVerdict, error) {
	removals = list.Filter(removals, g.deletes)
	byID := list.GroupBy(removals, func(m *model.Removal) model.ObjectID { return m.ID })
	verdicts := list.Map(list.Filter(removals, func(m *model.Removal) bool { return byID[m.ID][0] == m }), func(m *model.Removal) *removalVerdict {
		return &removalVerdict{removals: byID[m.ID]}
	})
	errs := parallel.Map(verdicts, func(v *removalVerdict) error {
		m := v.removals[0]
		c, err := g.Clusters.Reach(ctx, m.ID.Cluster)
		v.question = questionOf(keep.ForRemoval(m), c, planned, since)
		if err == nil && !model.IsTerminating(m.Live) {
			v.verdict, err = g.assess(ctx, v.question)
		}
		return err
	})
	return verdicts, cmp.Or(errs...)
}

func questionOf(c keep.Candidate, on *clusters.Cluster, planned *Planned, since time.Time) question {
	q := question{Change: cascade.Change{Cluster: on, ID: c.ID, Live: c.Live, Since: since}, resource: c.Resource, purpose: c.Purpose, planned: planned}
	if c.Entry != nil {
		q.knownVolumes = c.Entry.Volumes
	}
	return q
}

// refuseProtected refuses to delete an object that a protected resource has. A hook, and a Job that runs again, are meant to be deleted.
func (g Guard) refuseProtected(q question) *refusal {
	doing := map[keep.Purpose]string{keep.Remove: "delete ", keep.Recreate: "recreate "}[q.purpose]
	if resource := g.Protector(q.ID); resource != "" && doing != "" && q.Next == nil {
		return (&protection{resource, doing + q.ID.String()}).refusal()
	}
	return nil
}

func (g Guard) refuseRemoval(v *removalVerdict) *refusal {
	return cmp.Or(g.refuseProtected(v.question), v.refusal(v.question, g.Request.AllowDataLoss))
}

// describeRemovals puts the verdicts into the plan, and returns the refusals.
func (g Guard) describeRemovals(planned *Planned, verdicts []*removalVerdict) []*refusal {
	takenBy := map[model.ObjectID]string{}
	for _, v := range verdicts {
		for _, id := range v.overridden {
			takenBy[id] = v.ID.String()
		}
		for _, m := range v.removals {
			m.Entry.Volumes = v.volumes
		}
	}
	leaving := map[model.ObjectID]bool{}
	for _, m := range list.Filter(planned.removals, func(m *model.Removal) bool { return !g.Wanted.Has(m.ID) }) {
		m.TakenBy, leaving[m.ID] = takenBy[m.ID], true
	}
	for _, v := range verdicts {
		last := v.removals[len(v.removals)-1]
		last.Cascade = list.Filter(v.cascade, func(o *kube.Object) bool { return !leaving[v.IDOf(o)] || takenBy[v.IDOf(o)] == "" })
		last.Note = cmp.Or(v.note(), last.Note)
	}
	return list.Map(verdicts, g.refuseRemoval)
}
