package diff

import (
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
)

// OneOffHooks gives the hooks of a delete or a test their actions. in.Observed must have the other stacks' records.
// They get no dry run, since each may need what an earlier one creates.
func OneOffHooks(in Input, hooks *model.DesiredResource) *model.ResourceChange {
	r := classify(in, hooks, &model.Questions{})
	for _, o := range r.Objects {
		if o.Action != model.Create {
			o.Differences = fields.Compare(o.Live.Object, fields.Overlay(o.Live.Object, o.Body.Content()))
		}
	}
	return r
}
