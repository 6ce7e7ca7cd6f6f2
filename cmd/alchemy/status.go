package main

import (
	"errors"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/internal/rollout/watch"
)

const noPodsInSandbox = "the sandbox has no node, so no pod runs in it"

// statusReport is the JSON of status and of rollout status.
type statusReport struct {
	Workloads []watch.Status `json:"workloads"`
}

func newStatusCommand(term *ui.Terminal) *cli.Command {
	var deployed deployedFlags
	output := newReportFormat()
	return &cli.Command{
		Name:      "status",
		ArgsUsage: "[ID]",
		Usage:     "Show each workload's pods, why a rollout is stuck, and what else is not ready",
		UsageText: "alchemy status --stage prod",
		Flags:     append(deployed.flags(), output.flag()),
		Action: func(c *cli.Context) error {
			s, err := selectMembers(c.Context, term, &deployed, c.Args().First())
			if err != nil {
				return err
			}
			clusters, err := s.byCluster(c.Context, s.matching(func(m member) bool { return m.HasPods() || watch.InSnapshot(m.Target) && !m.entry.Hook }))
			rows := []watch.Status{}
			for _, cluster := range clusters {
				err = errors.Join(err, cluster.watch(term, func(w *watch.Watcher) error {
					found, err := w.Snapshot(c.Context, cluster.targets, deployed.cluster.retryTimeout)
					for _, row := range found {
						if recorded := s.stack.State.Clusters; len(recorded) > 1 {
							row.Cluster = recorded[cluster.label].Name
						}
						rows = append(rows, s.maskStatus(row))
					}
					return err
				}))
			}
			switch {
			case err != nil && len(rows) == 0:
			case output.isJSON():
				err = errors.Join(err, term.JSON(statusReport{rows}))
			case len(rows) == 0:
				term.Note(s.subject + " has no workloads, and no custom resource that is not ready")
			default:
				term.Status(rows, time.Now())
			}
			return s.masker.Error(err)
		},
	}
}
