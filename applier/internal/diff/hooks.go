package diff

import "github.com/alchemy/alchemy/applier/internal/model"

// OneOffHooks gives the hooks of a delete or a test their actions. in.Observed must have the other stacks' records.
// They get no dry run, since each may need what an earlier one makes.
func OneOffHooks(in Input, hooks *model.DesiredResource) *model.ResourceChange {
	return classify(in, hooks, &model.Questions{})
}
