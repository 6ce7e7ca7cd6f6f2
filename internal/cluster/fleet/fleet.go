// Package fleet connects to a stack's clusters, each once, and knows which connections lead to the same one.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Options set up a Fleet.
type Options struct {
	kube.Options
	// Kubeconfig, Context and Sandbox are the user's flags.
	Kubeconfig, Context string
	Sandbox             bool
	// As and AsGroups, if set, take the place of any impersonation in the kubeconfig.
	As       string
	AsGroups []string
	// StartSandboxes brings up a sandbox that the stack names, if it is down.
	StartSandboxes bool
	Progress       func(string)
}

// Fleet is the clusters of one stack. It is safe for concurrent use.
type Fleet struct {
	stack   schema.Stack
	options Options

	mu     sync.Mutex
	routes map[route]func() (*Member, error)
	clouds map[route]cluster.Cloud
	// identified has the members whose identity is known, in the order found.
	identified []*Member
}

// New returns a fleet that has connected to nothing yet.
func New(stack schema.Stack, o Options) (*Fleet, error) {
	if o.As == "" && len(o.AsGroups) > 0 {
		return nil, errors.New("--as-group needs --as: Kubernetes impersonates groups only together with a user")
	}
	f := &Fleet{stack: stack, options: o, routes: map[route]func() (*Member, error){}, clouds: map[route]cluster.Cloud{}}
	if named := f.providerOf(stack.Cluster).name; named != "" && o.Context != "" && !o.Sandbox && stack.Cluster.Context != o.Context {
		return nil, fmt.Errorf("--context %s contradicts the stack's cluster, which is %s; drop the flag, or change the stack", o.Context, named)
	}
	return f, nil
}

// Connect reaches a cluster that the stack names, and checks it against the connection's id.
func (f *Fleet) Connect(ctx context.Context, c schema.Connection) (*Member, error) {
	member, err := f.dial(ctx, f.named(c))
	if err != nil {
		return nil, err
	}
	return member, f.verify(ctx, member, c)
}

// Home reaches the cluster that holds the state, and reads the state, in one round trip.
// The state is nil if there is none. connected is called before the first request.
func (f *Fleet) Home(ctx context.Context, connected func(*Member)) (*Member, *state.Store, *state.State, error) {
	home, err := f.dial(ctx, f.named(f.stack.State.Cluster))
	if err != nil {
		return nil, nil, nil, err
	}
	connected(home)
	store := state.NewStore(home.Client, f.stack.State.Namespace, f.stack.Name, f.stack.Stage)
	reading, stop := context.WithCancel(ctx)
	defer stop()
	verified := make(chan error, 1)
	go func() {
		err := f.verify(ctx, home, f.stack.State.Cluster)
		verified <- err
		if err != nil {
			stop()
		}
	}()
	record, err := store.Load(reading)
	if err := <-verified; err != nil {
		return nil, nil, nil, err
	}
	if record != nil {
		f.rehome(ctx, home, record)
	}
	return home, store, record, err
}

func (f *Fleet) verify(ctx context.Context, member *Member, c schema.Connection) error {
	if err := f.identify(ctx, member, member.Client); err != nil {
		return err
	}
	switch uid := member.Record.UID; {
	case c.ID == "" || c.ID == uid || f.options.Sandbox:
		return nil
	case uid == "":
		return fmt.Errorf("cannot check that %s has the id %s: you may not read the Namespace kube-system", member, c.ID)
	default:
		return fmt.Errorf("%s has the id %s, but the stack's cluster.id is %s: this is another cluster", member, uid, c.ID)
	}
}

func (f *Fleet) dial(ctx context.Context, r route) (*Member, error) {
	f.mu.Lock()
	if f.routes[r] == nil {
		f.routes[r] = sync.OnceValues(func() (*Member, error) {
			access, err := f.adapter(r).Connect(ctx)
			if err != nil {
				return nil, err
			}
			if f.options.As != "" {
				access.Config.Impersonate = rest.ImpersonationConfig{UserName: f.options.As, Groups: f.options.AsGroups}
			}
			return newMember(r, access, f.options.Options)
		})
	}
	dial := f.routes[r]
	f.mu.Unlock()
	return dial()
}

// Cloud is the platform around a recorded cluster, or nil if it offers nothing. The cluster may be gone.
func (f *Fleet) Cloud(record state.Cluster) cluster.Cloud {
	r := f.stored(record)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.clouds[r] == nil {
		f.clouds[r] = f.adapter(r).Cloud()
	}
	return f.clouds[r]
}
