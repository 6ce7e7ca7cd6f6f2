package inventory

import (
	"context"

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
	// Error is why the state could not be read.
	Error string `json:"error,omitempty"`
}

// List returns the stacks whose state is in a namespace of a cluster, or in any if that is empty.
func List(ctx context.Context, c schema.Connection, namespace string, o Options) ([]Summary, error) {
	clusters, err := o.fleet(schema.Stack{Cluster: c})
	if err != nil {
		return nil, err
	}
	member, err := clusters.Connect(ctx, c)
	if err != nil {
		return nil, err
	}
	all, err := state.List(ctx, member.Client, namespace)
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
		summaries[i].Resources = len(found.State.Resources)
		for _, resource := range found.State.Resources {
			summaries[i].Objects += len(resource.Objects)
		}
	}
	return summaries, nil
}
