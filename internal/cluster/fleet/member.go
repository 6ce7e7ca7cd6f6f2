package fleet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state"
)

// Member is one connection to one cluster.
type Member struct {
	Client *kube.Client
	Access *cluster.Access
	// Record is the cluster's identity and route, as the state keeps them.
	Record state.Cluster

	identify     sync.Once
	unidentified error
}

func (m *Member) String() string {
	return fmt.Sprintf("cluster %s (%s)", m.Access.Name, m.Access.Config.Host)
}

func newMember(r route, access *cluster.Access, o kube.Options) (*Member, error) {
	config := rest.CopyConfig(access.Config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, fmt.Errorf("cluster %s: %w", access.Name, err)
	}
	access.Config = kube.Traced(access.Config, o)
	client, err := kube.New(access.Config, o)
	if err != nil {
		return nil, fmt.Errorf("cluster %s: %w", access.Name, err)
	}
	record := state.Cluster{
		CAHash: fmt.Sprintf("%x", sha256.Sum256(config.CAData)), Server: config.Host,
		Account: access.Account, Name: access.Name, Connection: access.Route, Dir: r.dir,
	}
	// The --kubeconfig flag differs between users and runs, so it is not stored.
	record.Connection.Kubeconfig = r.connection.Kubeconfig
	return &Member{Client: client, Access: access, Record: record}, nil
}

// identify reads the UID of kube-system, if the user has permission to.
func (f *Fleet) identify(ctx context.Context, m *Member, client *kube.Client) error {
	m.identify.Do(func() {
		system, err := client.NoRetryOnForbidden().Get(ctx, kube.Namespaces.In("").Named("kube-system"), kube.Metadata)
		switch {
		case system != nil:
			m.Record.UID = string(system.GetUID())
		case ctx.Err() == nil && kube.IsUnreachable(err):
			m.unidentified = fmt.Errorf("%s: %w: %w", m, cluster.ErrUnreachable, err)
			return
		case err != nil && !apierrors.IsForbidden(err):
			m.unidentified = fmt.Errorf("%s: %w", m, err)
			return
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.identified = append(f.identified, m)
	})
	return m.unidentified
}

// storedRetryTimeout keeps an unreachable cluster that the stack no longer uses from slowing every later run by the whole retry time.
const storedRetryTimeout = 10 * time.Second

// Reach finds a recorded cluster: among those already connected, else by its stored
// connection, else by the stack's. Its error may wrap cluster.ErrGone or cluster.ErrUnreachable.
func (f *Fleet) Reach(ctx context.Context, record state.Cluster) (*Member, error) {
	if member := f.find(record); member != nil {
		return member, nil
	}
	member, err := f.try(ctx, f.stored(record))
	if err == nil && member.Record.Same(record) {
		return member, nil
	}
	if err == nil {
		err = fmt.Errorf("%w: the connection to %s now leads to another cluster", cluster.ErrUnreachable, record.Name)
	}
	// A teammate's context for the stack's cluster may have another name.
	usual := f.named(f.stack.Cluster)
	usual.start = f.options.Sandbox
	if member, _ := f.try(ctx, usual); member != nil && member.Record.Same(record) {
		return member, nil
	}
	return nil, err
}

func (f *Fleet) try(ctx context.Context, r route) (*Member, error) {
	member, err := f.dial(ctx, r)
	if err == nil {
		err = f.identify(ctx, member, member.Client.Within(storedRetryTimeout))
	}
	if err != nil {
		return nil, err
	}
	return member, nil
}

func (f *Fleet) find(record state.Cluster) *Member {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.IndexFunc(f.identified, func(m *Member) bool { return m.Record.Same(record) }); i >= 0 {
		return f.identified[i]
	}
	return nil
}
