package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

// session connects one command to the applier: it has the flags, shows progress, asks for approval and prints the result.
type session struct {
	term         *ui.Terminal
	output       *format
	options      applier.Options
	only, rotate cli.StringSlice
	yes          bool
	detail       bool
	// clusters are those that the applier has connected to.
	clusters []string
}

func newSession(term *ui.Terminal) *session { return &session{term: term, output: newReportFormat()} }

// flags are those of every command that uses the applier.
func (s *session) flags() []cli.Flag {
	return []cli.Flag{
		timeoutFlag("lock-timeout", &s.options.LockTimeout, applier.DefaultLockTimeout, "wait for another run's lock"),
		&cli.IntFlag{
			Name: "parallel", Destination: &s.options.Parallel, Value: applier.DefaultParallel, Usage: "send at most `N` requests at once to each cluster",
			Action: func(_ *cli.Context, n int) error {
				if n < 1 {
					return errors.New("--parallel must be at least 1")
				}
				return nil
			},
		},
		s.output.flag(),
	}
}

func (s *session) yesFlag() cli.Flag {
	return &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Destination: &s.yes, DisableDefaultText: true, Usage: "do not ask for confirmation; required to change anything without a terminal"}
}

func (s *session) detailFlag() cli.Flag {
	return switchFlag("detail", &s.detail, "show every changed field and every new object in full")
}

// view is how the command's report is shown, if not as JSON.
func (s *session) view() ui.View {
	return ui.View{Detail: s.detail, Markdown: s.output.isMarkdown()}
}

func (s *session) dataLossFlag() cli.Flag {
	return switchFlag("allow-data-loss", &s.options.AllowDataLoss, "allow changes that delete PersistentVolumeClaims, or others' objects in a Namespace or under a CRD")
}

func (s *session) takeOverFlag() cli.Flag {
	return switchFlag("take-over", &s.options.TakeOver, "overwrite objects that another stack records, and delete those that another repository applied")
}

func (s *session) noHooksFlag() cli.Flag {
	return switchFlag("no-hooks", &s.options.NoHooks, "do not run chart hooks")
}

// changeFlags say how changes are worked out, for an apply and a rollback alike.
func (s *session) changeFlags() []cli.Flag {
	return []cli.Flag{
		switchFlag("refresh", &s.options.Refresh, "also compare the unchanged resources with the cluster, and restore what differs"),
		switchFlag("wait", &s.options.Wait, "wait until every resource is ready"),
		switchFlag("recreate", &s.options.Recreate, "delete and recreate the objects whose immutable fields change"),
		s.dataLossFlag(),
		s.takeOverFlag(),
		switchFlag("allow-empty", &s.options.AllowEmpty, "continue when a stack, chart or ManifestSet that had objects now has none"),
		switchFlag("no-preflight", &s.options.NoPreflight, "skip the dry run before a prune, a recreate or an adoption"),
		s.noHooksFlag(),
	}
}

func (s *session) messageFlag() cli.Flag {
	return &cli.StringFlag{Name: "message", Destination: &s.options.Message, Usage: "the `TEXT` that history shows for this revision"}
}

func (s *session) timeoutFlag() cli.Flag {
	return timeoutFlag("timeout", &s.options.WaitTimeout, applier.DefaultWaitTimeout, "wait for readiness or a hook")
}

func (s *session) addressTimeoutFlag() cli.Flag {
	return timeoutFlag("address-timeout", &s.options.AddressTimeout, applier.DefaultAddressTimeout, "wait for a load balancer's address")
}

// use gives work an applier that shows its progress, and asks before it writes.
// The question starts with action, such as "Destroy", followed by the stack.
func (s *session) use(ctx context.Context, deployed deployedFlags, action string, work func(*applier.Applier)) {
	defer surviveClosedPipe()()
	progress := s.term.Follow()
	defer progress.Close()
	work(applier.New(s.applierOptions(ctx, deployed, action, progress)))
}

// applierOptions connects the flags and the terminal to the applier.
func (s *session) applierOptions(ctx context.Context, deployed deployedFlags, action string, progress *ui.Follower) applier.Options {
	o, cluster := s.options, deployed.cluster
	o.Kubeconfig, o.Context, o.Sandbox, o.RetryTimeout = cluster.kubeconfig, cluster.context, cluster.sandbox, cluster.retryTimeout
	o.As, o.AsGroups = cluster.as, cluster.asGroups.Value()
	o.Only, o.Rotate, o.Verbose = s.only.Value(), s.rotate.Value(), cluster.verbose
	o.Suggest, o.Version = s.suggestAgain(deployed.suggester(ctx)), ownVersion()
	o.Events = func(e applier.Event) {
		if e.Type == applier.EventCluster {
			if slices.Contains(s.clusters, e.Message) {
				return
			}
			s.clusters = append(s.clusters, e.Message)
		}
		progress.Event(e)
	}
	o.Approve = func(changes *applier.Changes) error {
		s.term.Plan(changes, ui.View{Detail: s.detail, Aside: !s.output.isText()})
		// Approving an apply with --rollback-on-failure approves its rollback too.
		if automatic := s.options.RollbackOnFailure && changes.RollbackTo != 0; !s.yes && !automatic {
			if err := s.term.Confirm(ctx, question(action, changes.Stack, changes.Stage, s.clusters)); err != nil {
				return err
			}
		}
		progress.Begin(changes)
		return nil
	}
	o.BeforeRollback = s.beforeRollback
	return o
}

// question names the stack, the stage and the clusters, so that nobody says yes to the wrong one.
func question(action, stack, stage string, clusters []string) string {
	if len(clusters) == 0 {
		return fmt.Sprintf("%s %s, stage %s, whose cluster is gone?", action, stack, stage)
	}
	return fmt.Sprintf("%s %s, stage %s, on cluster %s?", action, stack, stage, strings.Join(clusters, " and "))
}

// end reports how a run went. succeeded prints the result if there was no error.
func (s *session) end(command string, result *applier.Result, err error, succeeded func(*applier.Result)) error {
	switch {
	case result == nil:
	case s.output.isJSON():
		err = errors.Join(err, s.term.JSON(result))
	case err == nil:
		succeeded(result)
	}
	return s.explain(command, result, err)
}

// explain shows how far a failed run got, if it started, and what to run next.
func (s *session) explain(command string, result *applier.Result, err error) error {
	if err == nil || !hasStarted(result) {
		return err
	}
	s.term.Stopped(command, result, err)
	s.term.NextSteps(command, result)
	if s.options.Expect != "" {
		s.term.Note("what is left to do may have another digest: plan again, and give that to --expect")
	}
	return errReported
}

func hasStarted(result *applier.Result) bool { return result != nil && len(result.Resources) > 0 }
