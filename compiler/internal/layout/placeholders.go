package layout

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/alchemy/alchemy/internal/source/chart"
)

// WithPlaceholders finds the objects that hold a placeholder for a late value, or something made from one.
func (l *Layout) WithPlaceholders(ctx context.Context) (map[*Object]bool, error) {
	var group errgroup.Group
	group.SetLimit(parallel)
	inCharts := map[string]*[]bool{}
	for id, r := range l.charts {
		uses := new([]bool)
		inCharts[id] = uses
		group.Go(func() (err error) {
			if err = r.err; err == nil {
				*uses, err = chart.UsesLateValues(ctx, *r.resource.Chart, r.env, r.release)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	found := map[*Object]bool{}
	for id, objects := range l.Objects {
		for i, m := range objects {
			// A chart's objects come after the resource's own.
			if len(m.LateValues) > 0 || m.Index == Rendered && (*inCharts[id])[i-len(m.Resource.Objects)] {
				found[m] = true
			}
		}
	}
	return found, nil
}
