package inventory

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Summary is one deployed stack.
type Summary struct {
	Stack     string `json:"stack"`
	Stage     string `json:"stage"`
	Namespace string `json:"namespace"`
	Resources int    `json:"resources"`
	Objects   int    `json:"objects"`
	// Revision is the latest, with its result, who ran it and when. A stack may have none.
	Revision int       `json:"revision,omitempty"`
	Status   string    `json:"status,omitempty"`
	User     string    `json:"user,omitempty"`
	Started  time.Time `json:"started,omitzero"`
	// Error is why the state could not be read.
	Error string `json:"error,omitempty"`
}

// List returns the stacks whose state is in a namespace of the usual location's cluster, or in any if that
// is empty. A user who may not look everywhere gets those of the usual namespace.
func List(ctx context.Context, usual schema.StateLocation, namespace string, o Options) ([]Summary, error) {
	member, err := Connect(ctx, usual.Cluster, o)
	if err != nil {
		return nil, err
	}
	all, err := state.List(ctx, member.Client, namespace)
	if namespace == "" && apierrors.IsForbidden(err) {
		o.Warn("you may not list Secrets in every namespace, so this is only " + usual.Namespace + "; --state-namespace names another")
		all, err = state.List(ctx, member.Client, usual.Namespace)
	}
	if err != nil {
		return nil, err
	}
	summaries := make([]Summary, len(all))
	for i, found := range all {
		summaries[i] = Summary{Stack: found.Stack, Stage: found.Stage, Namespace: found.Namespace}
		if found.Err != nil {
			summaries[i].Error = found.Err.Error()
			continue
		}
		if latest := found.State.History.Latest(); latest != nil {
			s := &summaries[i]
			s.Revision, s.Status, s.User, s.Started = latest.Number, string(latest.Status), latest.User, latest.Started
		}
		summaries[i].Resources = len(found.State.Resources)
		for _, resource := range found.State.Resources {
			summaries[i].Objects += len(resource.Objects)
		}
	}
	return summaries, nil
}
