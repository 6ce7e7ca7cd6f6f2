package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/schema"
)

func newRollbackCommand(term *ui.Terminal) *cli.Command {
	s := newSession(term)
	var (
		deployed deployedFlags
		options  applier.RollbackOptions
		dryRun   bool
	)
	return &cli.Command{
		Name:        "rollback",
		Usage:       "Make the cluster match an earlier revision",
		Description: "The default is the newest deployed revision before the latest one. With --stack it needs no checkout.",
		ArgsUsage:   "[N]",
		Flags: slices.Concat([]cli.Flag{
			s.yesFlag(),
			switchFlag("dry-run", &dryRun, "only show the changes"),
			switchFlag("rerun-jobs", &options.RerunJobs, "apply the revision's Jobs too"),
			s.messageFlag(), s.onlyFlag(), s.detailFlag(), s.timeoutFlag(),
		}, s.changeFlags(), deployed.flags(), []cli.Flag{s.addressTimeoutFlag()}, s.flags()),
		Action: func(c *cli.Context) error {
			var err error
			if options.To, err = revisionArgument(c); err != nil {
				return err
			}
			stack, err := deployed.locate(term)
			if err != nil {
				return err
			}
			if !dryRun {
				result, err := s.rollBack(c.Context, deployed, stack, options)
				return s.end("rollback", result, err, term.RolledBack)
			}
			var changes *applier.Changes
			s.use(c.Context, deployed, "", func(a *applier.Applier) { changes, err = a.PlanRollback(c.Context, stack, options) })
			if err != nil {
				return err
			}
			return s.preview("rollback", changes)
		},
	}
}

func (s *session) rollBack(ctx context.Context, deployed deployedFlags, stack schema.Stack, o applier.RollbackOptions) (result *applier.Result, err error) {
	s.use(ctx, deployed, "Roll back", func(a *applier.Applier) { result, err = a.Rollback(ctx, stack, o) })
	return result, err
}

// rollBackFailure ends an apply that failed under --rollback-on-failure. It fails whether or not the rollback works.
func (s *session) rollBackFailure(ctx context.Context, deployed deployedFlags, stack schema.Stack, failed *applier.Result, failure error) error {
	if hasStarted(failed) {
		s.term.Stopped("apply", failed, failure) // with no advice to apply again
	} else {
		s.term.Error(failure)
	}
	var result *applier.Result
	err := errors.New("the apply recorded no revision")
	if failed.Revision != 0 {
		// Nobody is there to answer, and what picked the failed changes must not narrow the way back or let it lose data.
		back := &session{term: s.term, output: s.output, options: s.options, yes: true, detail: s.detail, clusters: s.clusters}
		back.options.Expect, back.options.JobDigest = "", ""
		back.options.Force, back.options.AllowDataLoss, back.options.FailFast = false, false, false
		back.options.Message = fmt.Sprintf("revision %d failed", failed.Revision)
		s.term.Progress("\nRolling back, as --rollback-on-failure asks.")
		result, err = back.rollBack(ctx, deployed, stack, applier.RollbackOptions{From: failed.Revision})
	}
	if s.output.isJSON() {
		err = errors.Join(err, s.term.JSON(struct {
			*applier.Result
			Rollback *applier.Result `json:"rollback,omitempty"`
		}{failed, result}))
	}
	switch {
	case result == nil:
		return fmt.Errorf("the apply failed and was not rolled back, so its objects are left as they are: %w", err)
	case err != nil:
		reportError(s.term, s.explain("rollback", result, err))
		return fmt.Errorf("the apply failed, and so did the rollback to revision %d", result.Changes.RollbackTo)
	}
	return fmt.Errorf("the apply failed, and the stack was rolled back to revision %d", result.Changes.RollbackTo)
}
