package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/owners"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// stageWrites has the objects that a stage writes.
type stageWrites map[object.Key][]stageWrite

type stageWrite struct {
	*model.ObjectChange
	cluster state.Cluster
}

// planWrites is Plan, and also returns what the apply would write.
func (a *Applier) planWrites(ctx context.Context, plan *schema.Plan) (*Changes, stageWrites, error) {
	writes := stageWrites{}
	changes, err := a.preview(ctx, plan, func(s *session) (*pipeline, error) {
		p, err := s.plan(ctx, plan)
		if err != nil {
			return nil, err
		}
		for _, r := range p.changes.Resources {
			for _, o := range list.Filter(r.Objects, func(o *model.ObjectChange) bool { return o.Action != model.None }) {
				writes[o.ID.Key] = append(writes[o.ID.Key], stageWrite{o, s.clusters.Record(o.ID.Cluster)})
			}
		}
		return p, nil
	})
	return changes, writes, err
}

// refuseCollisions fails the stages that would overwrite each other. Neither state shows that yet, and no order of the two is right.
func (p *StagesPlan) refuseCollisions(writes []stageWrites) {
	for i := range p.Stages {
		for j := range p.Stages {
			if i == j {
				continue
			}
			if names := writes[i].collisions(writes[j]); len(names) > 0 {
				p.Stages[i].Err = errors.Join(p.Stages[i].Err, fmt.Errorf("stage %s writes the same objects with other content: %s. Give each stage its own namespace or cluster",
					p.Stages[j].Plan.Stage, strings.Join(names, ", ")))
				break
			}
		}
	}
}

func (w stageWrites) collisions(other stageWrites) (names []string) {
	for key, own := range w {
		if slices.ContainsFunc(own, func(a stageWrite) bool {
			return slices.ContainsFunc(other[key], func(b stageWrite) bool {
				return a.cluster.Same(b.cluster) && owners.Collide(a.ObjectChange, b.ObjectChange)
			})
		}) {
			names = append(names, key.String())
		}
	}
	slices.Sort(names)
	return names
}
