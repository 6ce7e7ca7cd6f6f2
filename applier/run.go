package applier

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/alchemy/alchemy/internal/fleet"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// purpose is the command that a run serves.
type purpose int

const (
	planning purpose = iota
	applying
	drifting
	destroying
	forgetting
)

// run is one reading of a stack's state, and all that follows from it.
type run struct {
	Options
	*reporter
	purpose purpose
	stack   schema.Stack
	fleet   *fleet.Fleet
	sites   *sites
	home    *site
	store   *state.Store
	// before is the state as it was read. It never changes.
	before   *state.State
	deployed bool

	// What resolve and diff work out.
	steps []*step
	byID  map[string]*step
	// writing counts the steps that write.
	writing  int
	claimed  map[place]*state.Claim
	built    map[string]string
	wanted   wanted
	departed []*departure
	// obstructive has the departures that may have to go before an apply.
	obstructive []*departure
	refusals    []string
	// sharedMetadata is that of each Namespace that several resources make.
	sharedMetadata map[place]map[string]any

	digests    sync.Map // of objects, by schema.Part
	neighbours neighbours
	lists      lists

	// What execute adds.
	lease  atomic.Pointer[state.Lease]
	ledger *ledger
	// declaring guards the time at which each departure was announced.
	declaring  sync.Mutex
	outcomes   outcomes
	background sync.WaitGroup
	// unguarded is set when something is to be deleted that the guards have not seen.
	unguarded atomic.Bool
}

// open connects to the state's cluster and reads the state.
func open(ctx context.Context, o Options, out *reporter, stack schema.Stack, purpose purpose) (*run, error) {
	r := &run{Options: o, reporter: out, purpose: purpose, stack: stack, byID: map[string]*step{}}
	var err error
	r.fleet, err = fleet.New(stack, fleet.Options{
		Kubeconfig: o.Kubeconfig, Context: o.Context, Sandbox: o.Sandbox,
		StartSandboxes: purpose == planning || purpose == applying,
		Progress:       out.progressOf(""),
		Options: kube.Options{
			Parallel: o.Parallel, RetryTimeout: o.RetryTimeout, BeforeWrite: r.mayWrite,
			ReadOnly: purpose == planning || purpose == drifting, Report: out.progressOf(""), Trace: o.trace(out),
			Retrying: func(why string) { out.progress("", "retrying: %s", why) },
			Warn:     func(text string) { out.warn("", "%s", text) },
		},
	})
	if err != nil {
		return nil, err
	}
	home, store, record, err := r.fleet.Home(ctx, r.announce)
	if r.isHomeGone(err) {
		r.warn("", "%v; it held the state, and all that was in it counts as deleted", err)
		r.sites = &sites{}
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	r.store, r.before, r.deployed = store, record, record != nil
	if !r.deployed {
		r.before = state.New(stack.Name, stack.Stage)
	}
	r.claimed, r.built = claimsOf(r.before), imagesOf(r.before)
	r.sites = newSites(r.before)
	r.home = r.sites.of(home)
	return r, nil
}

// trace is nil unless the requests are to be reported.
func (o Options) trace(out *reporter) func(string) {
	if !o.Verbose {
		return nil
	}
	return func(line string) { out.emit(EventTrace, "", line) }
}

func (r *run) announce(member *fleet.Member) {
	r.news(EventCluster, "", member.Access.Name+" ("+member.Access.Config.Host+")")
}

// mayWrite stands before every write but the Lease's own.
func (r *run) mayWrite(ctx context.Context) error {
	lease := r.lease.Load()
	if lease == nil {
		return errors.New("a write was attempted without the lock")
	}
	if r.ledger.overtaken.Load() {
		return state.ErrChanged
	}
	return lease.Held(ctx)
}

func (r *run) close() { r.sites.close() }
