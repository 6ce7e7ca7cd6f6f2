package state

import (
	"context"
	"fmt"

	"github.com/alchemy/alchemy/internal/kube"
)

// Found is one state in a listing.
type Found struct {
	Stack, Stage, Namespace string
	// State is nil, and Err says why, if it could not be read.
	State *State
	Err   error
}

// List returns the states in one namespace, or in all if that is empty.
func List(ctx context.Context, client *kube.Client, namespace string) ([]Found, error) {
	return list(ctx, client, namespace, "")
}

// Others returns the other states in this one's namespace, as they are now.
func (s *Store) Others(ctx context.Context) ([]Found, error) {
	return list(ctx, s.client, s.secrets.Namespace, s.Name())
}

// list reads heads and parts in one request, which is one consistent view of them.
func list(ctx context.Context, client *kube.Client, namespace, except string) ([]Found, error) {
	secrets, err := client.Probing().List(ctx, kube.Secrets.In(namespace), roleLabel, kube.Whole)
	if err != nil {
		return nil, fmt.Errorf("listing the stacks' states: %w", err)
	}
	parts := map[string]map[string]*kube.Object{}
	for _, secret := range secrets {
		if parts[secret.GetNamespace()] == nil {
			parts[secret.GetNamespace()] = map[string]*kube.Object{}
		}
		parts[secret.GetNamespace()][secret.GetName()] = secret
	}
	var all []Found
	for _, head := range secrets {
		if name := Holds(head); name != "" && name != except {
			found := Found{Stack: head.GetLabels()[stackLabel], Stage: head.GetLabels()[stageLabel], Namespace: head.GetNamespace()}
			found.State, found.Err = assemble(head, parts[head.GetNamespace()])
			all = append(all, found)
		}
	}
	return all, nil
}
