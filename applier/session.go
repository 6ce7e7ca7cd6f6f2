package applier

import (
	"context"
	"errors"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/history"
	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/cluster/fleet"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// session is one reading of a stack's state, with the connections that it took.
type session struct {
	options Options
	request model.Request
	out     *report.Reporter
	// dir has the stack's files, if the command read any. The request's may be a stored plan's.
	dir string

	clusters *clusters.Set
	// home holds the state. It is nil, as is all below, if a destroy finds that cluster gone.
	home     *clusters.Cluster
	store    *state.Store
	gate     *journal.Gate
	recorded *model.Recorded
	deployed bool
	// restored is set if the plan comes from the history.
	restored *history.Restored
	// files is the compiled plan of a stack that is destroyed.
	files *schema.Plan
}

// inSession opens a session for work, and another for as long as the state changes under it.
func (a *Applier) inSession(ctx context.Context, request model.Request, work func(*session) error) error {
	out := report.New(a.options.Events)
	out.Verbose = a.options.Verbose
	for {
		out.Phase("reading the state")
		s := &session{options: a.options, request: request, out: out, dir: request.Stack.Dir, gate: &journal.Gate{}}
		err := s.open(ctx)
		if err == nil {
			s.dropFinishedFlags()
			err = work(s)
		}
		if !errors.Is(err, journal.ErrStale) {
			return out.Masker.Error(err)
		}
		out.Progress("", "%v: working the changes out again", state.ErrChanged)
	}
}

// open connects to the state's cluster and reads the state.
func (s *session) open(ctx context.Context) error {
	stack := s.request.Stack
	members, err := fleet.New(stack, s.fleetOptions())
	if err != nil {
		return err
	}
	home, store, record, err := members.Home(ctx, s.announce)
	if s.request.DeleteState && errors.Is(err, cluster.ErrGone) {
		s.out.Warn("", "%v; it held the state, and all that was in it counts as deleted", err)
		s.clusters = clusters.New(members, nil, s.announce)
		return nil
	}
	if err != nil {
		return err
	}
	s.store, s.deployed = store, record != nil
	if !s.deployed {
		record = state.New(stack.Name, stack.Stage)
		record.Rehome(home.Record)
	}
	s.clusters = clusters.New(members, record.Clusters, s.announce)
	s.home = s.clusters.Add(home)
	s.recorded = model.NewRecorded(record, model.ObjectID{Cluster: s.home.Label, Key: object.NamespaceKey(stack.State.Namespace)})
	if record.Restored != nil {
		return s.recogniseRestored(ctx)
	}
	return nil
}

func (s *session) fleetOptions() fleet.Options {
	o, out := s.options, s.out
	options := fleet.Options{
		Kubeconfig: o.Kubeconfig, Context: o.Context, Sandbox: o.Sandbox, As: o.As, AsGroups: o.AsGroups,
		StartSandboxes: s.request.Deploys, Progress: out.ProgressOf(""),
		Options: kube.Options{
			Parallel: o.Parallel, RetryTimeout: o.RetryTimeout, BeforeWrite: s.gate.MayWrite,
			ReadOnly: s.request.Preview || s.request.ReadOnly, Report: out.ProgressOf(""),
			Retrying: func(why string) { out.Progress("", "retrying: %s", why) },
			Warn:     func(text string) { out.Warn("", "%s", text) },
		},
	}
	if o.Verbose {
		options.Trace = func(line string) { out.Emit(report.Trace, "", line) }
	}
	return options
}

func (s *session) announce(member *fleet.Member) {
	s.out.EmitOnce(report.Cluster, "", member.Access.Name+" ("+member.Access.Config.Host+")")
}

func (s *session) mustBeDeployed(ctx context.Context) error {
	if s.deployed {
		return nil
	}
	stack := s.request.Stack
	return state.NotDeployed(ctx, s.home.Client, s.home, stack.State.Namespace, stack.Name, stack.Stage)
}

func (s *session) newJournal() *journal.Journal {
	return journal.New(s.recorded, s.store, s.clusters, s.gate)
}
