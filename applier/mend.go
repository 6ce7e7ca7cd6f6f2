package applier

import (
	"context"
)

// mend applies just the objects that are to be repaired or reverted, through the same executor as an apply.
func (r *run) mend(ctx context.Context, findings []*finding, o DriftOptions) (*Result, error) {
	for _, s := range r.steps {
		s.items, s.early, s.tentative, s.pending, s.notes, s.warnings = nil, nil, false, false, nil, nil
		s.extent = min(s.extent, untouched)
	}
	for _, f := range findings {
		if f.item != nil && ((f.Missing && o.Repair) || (!f.Missing && o.Revert)) {
			s := f.item.step
			s.items, s.extent = append(s.items, f.item), partly
		}
	}
	mending := filter(r.steps, (*step).writes)
	if len(mending) == 0 {
		return nil, nil
	}
	for _, s := range mending {
		r.wanted.add(s)
	}
	var err error
	if r.refusals, err = r.guard(ctx, mending, nil); err != nil {
		return nil, err
	}
	return r.carryOut(ctx, r.changes())
}
