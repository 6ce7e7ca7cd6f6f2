package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/undo"
)

func newRolloutCommand(term *ui.Terminal) *cli.Command {
	return &cli.Command{
		Name:  "rollout",
		Usage: "Watch, list, undo or restart a workload's rollouts",
		Subcommands: []*cli.Command{
			newRolloutStatusCommand(term), newRolloutHistoryCommand(term), newUndoCommand(term), newRestartCommand(term),
		},
	}
}

// workloadReport starts the JSON of a command about one workload.
type workloadReport struct {
	Resource  string `json:"resource"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// pickedWorkload is the one workload that a command is about.
type pickedWorkload struct {
	*undo.Workload
	member
	deployed *deployedFlags
	isJSON   bool
}

func (p pickedWorkload) report() workloadReport {
	return workloadReport{p.Resource, p.Kind, p.Namespace, p.Name}
}

func newWorkloadCommand(term *ui.Terminal, name, usage string, action func(*cli.Context, pickedWorkload) error, flags ...cli.Flag) *cli.Command {
	var deployed deployedFlags
	output := newReportFormat()
	return &cli.Command{
		Name:        name,
		Usage:       usage,
		ArgsUsage:   "[ID]",
		Description: "Where a resource has several workloads, ID/NAME picks one. A stack with one workload needs no ID.",
		UsageText:   "alchemy rollout " + name + " web",
		Flags:       slices.Concat(deployed.flags(), flags, []cli.Flag{output.flag()}),
		Action: func(c *cli.Context) error {
			s, err := selectMembers(c.Context, term, &deployed, c.Args().First())
			if err != nil {
				return err
			}
			m, workload, err := s.workload(c.Context)
			if err == nil {
				err = action(c, pickedWorkload{workload, m, &deployed, output.isJSON()})
			}
			return s.masker.Error(err)
		},
	}
}

func newUndoCommand(term *ui.Terminal) *cli.Command {
	var number int64
	toRevision := &cli.Int64Flag{
		Name: "to-revision", Destination: &number, Base: 10, DefaultText: "the one before the current", Usage: "the `NUMBER` of the revision, from rollout history",
	}
	return newWorkloadCommand(term, "undo", "Roll one workload's pods back to an earlier revision", func(c *cli.Context, p pickedWorkload) error {
		revision, err := p.Undo(c.Context, number)
		if err != nil {
			return err
		}
		switch {
		case p.isJSON:
			err = term.JSON(struct {
				workloadReport
				Revision    int64               `json:"revision"`
				Changed     bool                `json:"changed"`
				StaleConfig rollout.StaleConfig `json:"staleConfig,omitzero"`
			}{p.report(), revision.Number, !revision.Current, revision.StaleConfig})
		case revision.Current:
			term.Print(fmt.Sprintf("%s is at revision %d already.", p, revision.Number))
		default:
			term.Print(fmt.Sprintf("%s is going back to revision %d (%s).", p, revision.Number, strings.Join(revision.Images, ", ")))
		}
		if !revision.Current {
			p.warnOfStaleConfig(term, revision.StaleConfig)
			term.Note(fmt.Sprintf("this is an edit out of band: it stays until %s is next applied, and drift reports it.\n"+
				"No ConfigMap or Secret was restored. To take the whole stack back: %s", p.Resource, p.Rollback))
			term.Progress("To watch it: " + p.deployed.command("rollout", "status", p.address))
		}
		return err
	}, toRevision)
}

func (p pickedWorkload) warnOfStaleConfig(term *ui.Terminal, stale rollout.StaleConfig) {
	if stale.Found() {
		term.Warn(fmt.Sprintf("%s, which these pods use and an undo does not restore.\n"+
			"To go back with the configuration: %s", stale.Summary(), p.Rollback))
	}
	if len(stale.Unread) > 0 {
		term.Warn("these pods use " + strings.Join(stale.Unread, ", ") + ", which could not be read, and may have changed since")
	}
}

func newRestartCommand(term *ui.Terminal) *cli.Command {
	return newWorkloadCommand(term, "restart", "Replace a workload's pods, as in a rollout", func(c *cli.Context, p pickedWorkload) error {
		if err := p.Restart(c.Context); err != nil {
			return err
		}
		if p.isJSON {
			return term.JSON(p.report())
		}
		term.Print(p.String() + " is replacing its pods.")
		term.Progress("To watch it: " + p.deployed.command("rollout", "status", p.address))
		return nil
	})
}
