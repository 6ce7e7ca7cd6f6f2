package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/internal/rollout"
)

func newRolloutStatusCommand(term *ui.Terminal) *cli.Command {
	var deployed deployedFlags
	var options rollout.AwaitOptions
	output := newReportFormat()
	return &cli.Command{
		Name:      "status",
		Usage:     "Watch until every rollout is done",
		ArgsUsage: "[ID]",
		Flags: append(deployed.flags(), output.flag(),
			timeoutFlag("timeout", &options.Timeout, rollout.DefaultTimeout, "how long to watch"),
			switchFlag("fail-fast", &options.FailFast, "exit as soon as a rollout is stuck"),
		),
		Action: func(c *cli.Context) error {
			s, err := selectMembers(c.Context, term, &deployed, c.Args().First())
			if err != nil {
				return err
			}
			rows, err := s.await(c.Context, term, options)
			if output.isJSON() {
				err = errors.Join(err, term.JSON(statusReport{rows}))
			} else if err == nil {
				term.Print("Every rollout of " + s.subject + " is done.")
			}
			return s.maskError(err)
		},
	}
}

// await returns the last verdict on each object, however the wait ends.
func (s *selection) await(ctx context.Context, term *ui.Terminal, options rollout.AwaitOptions) ([]rollout.Row, error) {
	rows := []rollout.Row{}
	clusters, err := s.judges(ctx, s.matching(func(m member) bool { return m.HasReadiness() && !m.entry.Hook }))
	defer closeJudges(clusters)
	if err != nil {
		return rows, err
	}
	var mu sync.Mutex
	options.Progress = func(line string) { term.Progress(s.mask(line)) }
	options.Warn = func(line string) { term.Warn(s.mask(line)) }
	options.Observe = func(row rollout.Row) { term.Verdict(s.maskRow(row)) }
	options.Ended = func(row rollout.Row) {
		mu.Lock()
		defer mu.Unlock()
		rows = append(rows, s.maskRow(row))
	}
	waits, ctx := errgroup.WithContext(ctx)
	for _, cluster := range clusters {
		if cluster.sandbox {
			term.Note(noPodsInSandbox)
		}
		waits.Go(func() error { return cluster.judge.Await(ctx, targetsOf(cluster.members), options) })
	}
	err = waits.Wait()
	slices.SortStableFunc(rows, func(a, b rollout.Row) int { return cmp.Compare(a.Resource, b.Resource) })
	return rows, err
}
