package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/internal/rollout/logs"
)

func newLogsCommand(term *ui.Terminal) *cli.Command {
	var deployed deployedFlags
	var options logs.Options
	var tail int64
	output := newReportFormat()
	return &cli.Command{
		Name:        "logs",
		ArgsUsage:   "ID",
		Usage:       "Print the merged logs of a resource's pods",
		Description: "Where a resource has several workloads, ID/NAME picks one.",
		UsageText:   "alchemy logs web --follow --tail 20",
		Flags: append(deployed.flags(), output.flag(),
			switchFlag("follow", &options.Follow, "keep streaming new lines and new pods"),
			switchFlag("previous", &options.Previous, "show each container's log from before its last restart"),
			&cli.Int64Flag{Name: "tail", Destination: &tail, Base: 10, Value: -1, DefaultText: "all", Usage: "start with each container's last `N` lines"},
		),
		Action: func(c *cli.Context) error {
			if options.Follow && options.Previous {
				return errors.New("--follow and --previous do not go together: a previous run writes no more")
			}
			options.RetryTimeout = deployed.cluster.retryTimeout
			if tail >= 0 {
				options.Tail = &tail
			}
			s, err := selectMembers(c.Context, term, &deployed, c.Args().First())
			if err != nil {
				return err
			}
			show := term.LogLine
			if output.isJSON() {
				show = func(line logs.Line) {
					text, _ := json.Marshal(line)
					term.Print(string(text))
				}
			}
			err = s.logs(c.Context, term, options, show)
			if options.Follow && c.Err() != nil {
				return nil // an interrupt is how a follow ends
			}
			return s.masker.Error(err)
		},
	}
}

func (s *selection) logs(ctx context.Context, term *ui.Terminal, options logs.Options, show func(logs.Line)) error {
	workloads := s.matching(member.HasPods)
	if len(workloads) == 0 {
		return fmt.Errorf("%s has no workloads, and so no logs", s.subject)
	}
	clusters, err := s.byCluster(ctx, workloads)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	options.Warn = func(message string) { term.Warn(s.masker.Text(message)) }
	options.Line = func(line logs.Line) {
		line.Text = s.masker.Text(line.Text)
		if show(line); term.Err() != nil {
			stop()
		}
	}
	var readers errgroup.Group
	for _, cluster := range clusters {
		if cluster.Access.Sandbox {
			return errors.New(noPodsInSandbox)
		}
		readers.Go(func() error { return logs.Read(ctx, cluster.Access.Config, cluster.Client, cluster.targets, options) })
	}
	return readers.Wait()
}
