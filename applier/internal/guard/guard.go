// Package guard is the one door for deletes. It checks a ChangeSet before it is
// shown, and judges each object again, as it is then, just before it deletes it.
package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/neighbours"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/report"
)

// Guard guards one run.
type Guard struct {
	keep.Rules
	Clusters   *clusters.Set
	Neighbours *neighbours.Reader
	Out        *report.Reporter
}

// Check returns the changes with what each delete would take with it, and with a refusal for each loss of data.
func (g Guard) Check(ctx context.Context, planned *model.ChangeSet) (*model.ChangeSet, error) {
	changes := planned.Clone()
	removals := changes.Removals()
	g.refuseProtected(changes, removals)
	var checks []func() (refusal error)
	for _, m := range list.Filter(removals, g.mayLoseData) {
		checks = append(checks, func() error {
			found, err := g.inspectRemoval(ctx, m, removals)
			m.Cascade, m.Entry.Volumes = found.cascade, found.volumes
			return cmp.Or(err, g.refuse(m.Resource, "deleting", m.ID, found))
		})
	}
	return changes, g.check(changes, append(checks, g.objectChecks(ctx, changes, removals)...))
}

// CheckObjects is Check for a resource that is planned again. Its removals are checked before the final prune.
func (g Guard) CheckObjects(ctx context.Context, planned *model.ChangeSet) (*model.ChangeSet, error) {
	changes := planned.Clone()
	g.refuseProtected(changes, nil)
	return changes, g.check(changes, g.objectChecks(ctx, changes, nil))
}

func (g Guard) check(changes *model.ChangeSet, checks []func() error) error {
	for _, err := range parallel.Map(checks, func(check func() error) error { return check() }) {
		if loss, isLoss := errors.AsType[*dataLoss](err); isLoss {
			changes.Refusals = append(changes.Refusals, loss.resource+": "+loss.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
}

// mayLoseData asks the rules again, since a resource that was pending may want the object after all.
func (g Guard) mayLoseData(m *model.Removal) bool {
	return m.ID.CanLoseData() && m.Deletes() && !model.IsTerminating(m.Live) && !g.Reason(keep.ForRemoval(m), nil).Applies()
}

func (g Guard) inspectRemoval(ctx context.Context, m *model.Removal, removals []*model.Removal) (findings, error) {
	c, err := g.Clusters.Reach(ctx, m.ID.Cluster)
	if err != nil {
		return findings{}, err
	}
	return g.inspect(ctx, Deletion{Candidate: keep.ForRemoval(m), Cluster: c, Removals: removals})
}

func (g Guard) objectChecks(ctx context.Context, changes *model.ChangeSet, removals []*model.Removal) (checks []func() error) {
	for _, r := range changes.Resources {
		for _, o := range r.Objects {
			switch {
			case o.Action == model.Recreate && o.ID.CanLoseData():
				checks = append(checks, func() error {
					found, err := g.inspect(ctx, Deletion{Candidate: keep.ForRecreate(o.DesiredObject, o.Live), Cluster: g.Clusters.Of(r.ID), Removals: removals})
					o.Cascade = found.cascade
					return cmp.Or(err, g.refuse(r.ID, "deleting", o.ID, found))
				})
			case mayScaleDown(o):
				checks = append(checks, func() error {
					found, err := g.inspectScaleDown(ctx, o, o.Live)
					o.Cascade = found.cascade
					return cmp.Or(err, g.refuse(r.ID, "scaling down", o.ID, found))
				})
			}
		}
	}
	return checks
}

// dataLoss refuses a change that would take more with it than the stack can make again.
type dataLoss struct{ resource, message string }

func (e *dataLoss) Error() string { return e.message }

func (g Guard) refuse(resource, doing string, id model.ObjectID, found findings) error {
	if len(found.losses) == 0 || g.Request.AllowDataLoss {
		return nil
	}
	return &dataLoss{resource, fmt.Sprintf("%s %s %s (--allow-data-loss goes ahead)", doing, id.Key, strings.Join(found.losses, "; and "))}
}
