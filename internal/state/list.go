package state

import (
	"context"
	"fmt"

	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// Found is one state in a listing.
type Found struct {
	Stack, Stage, Namespace string
	// State is nil, and Err says why, if it could not be read.
	State *State
	Err   error

	name, resourceVersion string
}

// List returns the states in one namespace, or in all if that is empty.
func List(ctx context.Context, client *kube.Client, namespace string) ([]Found, error) {
	return list(ctx, client, namespace, roleLabel, "")
}

// Others returns the other states in this one's namespace, as they are now.
func (s *Store) Others(ctx context.Context) ([]Found, error) {
	return list(ctx, s.client, s.secrets.Namespace, roleLabel, s.Name())
}

// OthersAgain is Others for a caller that has an earlier answer. It fetches only the states that have changed since.
func (s *Store) OthersAgain(ctx context.Context, earlier []Found) ([]Found, error) {
	heads, err := s.client.NoRetryOnForbidden().List(ctx, s.secrets, roleLabel+"="+headRole, kube.Metadata)
	if err != nil {
		return nil, fmt.Errorf("listing the stacks' states: %w", err)
	}
	known := map[string]Found{}
	remember := func(states []Found) {
		for _, found := range states {
			known[found.name] = found
		}
	}
	remember(earlier)
	var all []Found
	for _, head := range heads {
		name := head.GetName()
		if name == s.Name() {
			continue
		}
		if known[name].resourceVersion != head.GetResourceVersion() {
			selector := fmt.Sprintf("%s,%s=%s,%s=%s", roleLabel, stackLabel, head.GetLabels()[stackLabel], stageLabel, head.GetLabels()[stageLabel])
			changed, err := list(ctx, s.client, s.secrets.Namespace, selector, s.Name())
			if err != nil {
				return nil, err
			}
			delete(known, name)
			remember(changed)
		}
		if known[name].State == nil {
			return s.Others(ctx) // it is gone or damaged, or its labels are, and only a full list shows which
		}
		all = append(all, known[name])
	}
	return all, nil
}

// list reads heads and parts in one request, which is one consistent view of them.
func list(ctx context.Context, client *kube.Client, namespace, selector, except string) ([]Found, error) {
	secrets, err := client.NoRetryOnForbidden().List(ctx, kube.Secrets.In(namespace), selector, kube.Whole)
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
		if name := NameOf(head); name != "" && name != except {
			found := Found{Stack: head.GetLabels()[stackLabel], Stage: head.GetLabels()[stageLabel], Namespace: head.GetNamespace()}
			found.name, found.resourceVersion = name, head.GetResourceVersion()
			found.State, found.Err = assemble(head, parts[head.GetNamespace()])
			all = append(all, found)
		}
	}
	return all, nil
}
