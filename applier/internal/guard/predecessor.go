package guard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/cascade"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
)

func predecessorsOf(changes *model.ChangeSet) (removals []*model.Removal) {
	for _, r := range changes.Resources {
		for _, o := range r.Objects {
			if o.Predecessor != nil {
				removals = append(removals, o.Predecessor.Removal)
			}
		}
	}
	return removals
}

// refusePredecessors takes back the plan to delete an object ahead of the one that replaces it, where that would remove data.
func refusePredecessors(changes *model.ChangeSet, verdicts []*removalVerdict) {
	for _, r := range changes.Resources {
		for _, o := range list.Filter(r.Objects, func(o *model.ObjectChange) bool { return o.Predecessor != nil }) {
			old := o.Predecessor.Removal
			n := slices.IndexFunc(verdicts, func(v *removalVerdict) bool { return v.ID == old.ID })
			if n >= 0 && len(finalizersOf(old.ID, old.Live)) == 0 && len(verdicts[n].losses) == 0 && !slices.ContainsFunc(verdicts[n].cascade, cascade.HoldsData) {
				continue
			}
			why := fmt.Errorf("%w\n%s is in its way, and is not deleted first, since it holds data or is in use", o.Predecessor.Refusal, old.ID.Key)
			r.Refused, r.Tentative, o.Predecessor, o.Note = cmp.Or(r.Refused, o.Wrap(why)), false, nil, ""
		}
	}
}
