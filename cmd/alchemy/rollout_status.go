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
	"github.com/alchemy/alchemy/internal/rollout/watch"
)

func newRolloutStatusCommand(term *ui.Terminal) *cli.Command {
	var deployed deployedFlags
	var options watch.Options
	output := newReportFormat()
	return &cli.Command{
		Name:      "status",
		ArgsUsage: "[ID]",
		Usage:     "Wait until every rollout is done",
		UsageText: "alchemy rollout status web --fail-fast",
		Flags: append(deployed.flags(), output.flag(),
			timeoutFlag("timeout", &options.Timeout, watch.DefaultTimeout, "wait for readiness or a hook"),
			failFastFlag(&options.FailFast),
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
			return s.masker.Error(err)
		},
	}
}

// await returns the last status of each object, however the wait ends.
func (s *selection) await(ctx context.Context, term *ui.Terminal, options watch.Options) ([]watch.Status, error) {
	rows := []watch.Status{}
	clusters, err := s.byCluster(ctx, s.matching(func(m member) bool { return m.HasReadiness() && !m.entry.Hook }))
	if err != nil {
		return rows, err
	}
	var mu sync.Mutex
	options.Progress = func(line string) { term.Progress(s.masker.Text(line)) }
	options.Warn = func(line string) { term.Warn(s.masker.Text(line)) }
	options.Observe = func(row watch.Status) { term.Verdict(s.maskStatus(row)) }
	options.Ended = func(row watch.Status) {
		mu.Lock()
		defer mu.Unlock()
		rows = append(rows, s.maskStatus(row))
	}
	waits, ctx := errgroup.WithContext(ctx)
	for _, cluster := range clusters {
		waits.Go(func() error {
			return cluster.watch(term, func(w *watch.Watcher) error { return w.Await(ctx, cluster.targets, options) })
		})
	}
	err = waits.Wait()
	slices.SortStableFunc(rows, func(a, b watch.Status) int { return cmp.Compare(a.Resource, b.Resource) })
	return rows, err
}
