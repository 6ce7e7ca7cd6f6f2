package fleet

import (
	"bytes"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/internal/state"
)

// rehome ties a state to the cluster that it was read from.
func (f *Fleet) rehome(ctx context.Context, home *Member, record *state.State) {
	if record.Home != (state.Cluster{}) || f.findFormerHome(ctx, home, record) {
		record.Rehome(home.Record)
	}
}

// findFormerHome is for a state that does not say which cluster held it. That is the recorded
// cluster that has the same state, if any. It reports false if one of them could not be asked.
func (f *Fleet) findFormerHome(ctx context.Context, home *Member, record *state.State) (known bool) {
	for _, c := range record.Clusters {
		if c.Same(home.Record) && record.Restored == nil && record.Version < state.Version {
			record.Home = c
			return true
		}
	}
	known = true
	for _, c := range record.Clusters {
		if c.Same(home.Record) {
			continue
		}
		var original *state.State
		member, err := f.Reach(ctx, c)
		if err == nil {
			client := member.Client.NoRetryOnForbidden().Within(storedRetryTimeout)
			original, err = state.NewStore(client, f.stack.State.Namespace, record.Stack, record.Stage).Load(ctx)
		}
		// With the original out of reach, a restored state that has one cluster is taken to have been in it.
		if original != nil && bytes.Equal(original.Key, record.Key) || err != nil && f.isOnlyCandidate(home, record, c) {
			record.Home = c
			return true
		}
		known = known && (err == nil || apierrors.IsForbidden(err))
	}
	return known
}

func (f *Fleet) isOnlyCandidate(home *Member, record *state.State, c state.Cluster) bool {
	sameCA := c.CAHash == home.Record.CAHash && (c.UID == "" || home.Record.UID == "")
	return len(record.Clusters) == 1 && f.stack.State.Cluster == f.stack.Cluster && (record.Restored != nil || sameCA)
}
