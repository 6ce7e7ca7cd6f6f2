package main

import (
	"errors"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/internal/rollout"
)

const noPodsInSandbox = "the sandbox has no node, so no pod runs in it"

// statusReport is the JSON of status and of rollout status.
type statusReport struct {
	Workloads []rollout.Row `json:"workloads"`
}

func newStatusCommand(term *ui.Terminal) *cli.Command {
	var deployed deployedFlags
	output := newReportFormat()
	return &cli.Command{
		Name:      "status",
		Usage:     "Show each workload's pods, and why a rollout is stuck",
		ArgsUsage: "[ID]",
		Flags:     append(deployed.flags(), output.flag()),
		Action: func(c *cli.Context) error {
			s, err := selectMembers(c.Context, term, &deployed, c.Args().First())
			if err != nil {
				return err
			}
			clusters, err := s.judges(c.Context, s.matching(member.HasPods))
			defer closeJudges(clusters)
			rows := []rollout.Row{}
			for _, cluster := range clusters {
				if cluster.sandbox {
					term.Note(noPodsInSandbox)
				}
				found, statusErr := cluster.judge.Status(c.Context, targetsOf(cluster.members), deployed.cluster.retryTimeout)
				for _, row := range found {
					if state := s.stack.State; len(state.Clusters) > 1 {
						row.Cluster = state.Clusters[cluster.members[0].entry.Cluster].Name
					}
					rows = append(rows, s.maskRow(row))
				}
				err = errors.Join(err, statusErr)
			}
			switch {
			case err != nil && len(rows) == 0:
			case output.isJSON():
				err = errors.Join(err, term.JSON(statusReport{rows}))
			case len(rows) == 0:
				term.Note(s.subject + " has no workloads")
			default:
				term.Status(rows, time.Now())
			}
			return s.maskError(err)
		},
	}
}
