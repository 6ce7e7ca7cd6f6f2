package main

import (
	"time"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/internal/rollout/undo"
)

func newRolloutHistoryCommand(term *ui.Terminal) *cli.Command {
	return newWorkloadCommand(term, "history", "List a workload's revisions, with what changed in each", func(c *cli.Context, p pickedWorkload) error {
		revisions, err := p.History(c.Context)
		if err != nil {
			return err
		}
		switch {
		case p.isJSON:
			return term.JSON(struct {
				workloadReport
				Revisions []undo.Revision `json:"revisions"`
			}{p.report(), revisions})
		case len(revisions) == 0:
			term.Note(p.String() + " has no revisions yet")
		default:
			term.RolloutHistory(revisions, time.Now())
		}
		return nil
	})
}
