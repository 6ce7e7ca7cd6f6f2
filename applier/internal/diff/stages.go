package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
)

// mayMeetOtherStages spares a stack with only one stage the look at the others.
func mayMeetOtherStages(in Input, changes *model.ChangeSet) bool {
	stack := in.Request.Stack
	return in.Request.Deploys && in.Replan == nil && (stack.Staged || stack.Stage != "default") &&
		slices.ContainsFunc(changes.Resources, func(r *model.ResourceChange) bool { return len(r.Objects) > 0 })
}

// sharedWithOtherStages warns of the objects that are written although another stage of the stack records them.
// That most often means a stage without a namespace or a cluster of its own.
func sharedWithOtherStages(in Input, changes *model.ChangeSet) (warnings []string) {
	const most = 3
	shared := map[string][]string{}
	for _, r := range changes.Resources {
		for _, o := range list.Filter(r.Objects, func(o *model.ObjectChange) bool { return o.Action != model.None }) {
			for _, other := range in.Observed.Others.Protecting(o.ID) {
				if other.Stack == in.Request.Stack.Name {
					shared[other.Stage] = list.AppendOnce(shared[other.Stage], o.ID.String())
				}
			}
		}
	}
	for _, stage := range slices.Sorted(maps.Keys(shared)) {
		names := shared[stage]
		if len(names) > most {
			names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
		}
		warnings = append(warnings, fmt.Sprintf("this writes what stage %s has: %s. Give each stage its own namespace or cluster", stage, strings.Join(names, ", ")))
	}
	return warnings
}
