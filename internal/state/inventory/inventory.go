// Package inventory gives read-only access to a deployed stack, from its state alone.
package inventory

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/alchemy/alchemy/internal/cluster/fleet"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Options say how to connect.
type Options struct {
	Kubeconfig, Context, As string
	AsGroups                []string
	Sandbox                 bool
	RetryTimeout            time.Duration
	// Progress and Warn are required.
	Progress, Warn func(string)
	// Trace, if set, is told of every request.
	Trace func(string)
}

func (o Options) fleet(stack schema.Stack) (*fleet.Fleet, error) {
	return fleet.New(stack, fleet.Options{
		Kubeconfig: o.Kubeconfig, Context: o.Context, Sandbox: o.Sandbox, As: o.As, AsGroups: o.AsGroups, Progress: o.Progress,
		Options: kube.Options{
			Parallel: kube.DefaultParallel, RetryTimeout: cmp.Or(o.RetryTimeout, kube.DefaultRetryTimeout), Warn: o.Warn,
			ReadOnly: true, Report: o.Progress, Trace: o.Trace,
			Retrying:    func(why string) { o.Progress("retrying: " + why) },
			BeforeWrite: func(context.Context) error { return errors.ErrUnsupported },
		},
	})
}

// Connect reaches a cluster that need not have a stack, to read it.
func Connect(ctx context.Context, connection schema.Connection, o Options) (*fleet.Member, error) {
	clusters, err := o.fleet(schema.Stack{Cluster: connection})
	if err != nil {
		return nil, err
	}
	return clusters.Connect(ctx, connection)
}

// Inventory is what one stack has deployed.
type Inventory struct {
	// State has no Keys.
	State *state.State
	// Keys are the state's. They are kept apart, so that they are never shown with it.
	Keys  state.Keys
	fleet *fleet.Fleet
}

// Open reads a stack's state.
func Open(ctx context.Context, stack schema.Stack, o Options) (*Inventory, error) {
	clusters, err := o.fleet(stack)
	if err != nil {
		return nil, err
	}
	home, _, record, err := clusters.Home(ctx, func(*fleet.Member) {})
	if err != nil {
		return nil, err
	}
	if record == nil {
		return nil, state.NotDeployed(ctx, home.Client, home, stack.State.Namespace, stack.Name, stack.Stage)
	}
	keys := record.Keys
	record.Keys = state.Keys{}
	return &Inventory{State: record, Keys: keys, fleet: clusters}, nil
}

// Connect reaches one of the state's clusters by its label.
func (i *Inventory) Connect(ctx context.Context, label string) (*fleet.Member, error) {
	return i.fleet.Reach(ctx, i.State.Clusters[label])
}
