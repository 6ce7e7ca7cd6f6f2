package state

import (
	"context"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// Found is one state in a listing.
type Found struct {
	Stack, Stage, Namespace string
	// State is nil, and Err says why, if it could not be read.
	State *State
	Err   error

	head headVersion
}

// headVersion identifies one version of one state.
type headVersion struct{ namespace, name, resourceVersion string }

func versionOf(head *kube.Object) headVersion {
	return headVersion{head.GetNamespace(), head.GetName(), head.GetResourceVersion()}
}

// List returns the states in one namespace, or in all if that is empty.
func List(ctx context.Context, client *kube.Client, namespace string) ([]Found, error) {
	return lister{client: client}.list(ctx, namespace, roleLabel)
}

// Others lists the states but the store's own, in one namespace or in all. It is for one goroutine at a time.
type Others struct {
	lister
	namespace string
}

// Others returns a listing of the states in a namespace, or in all if that is empty. It sends nothing yet.
func (s *Store) Others(namespace string) *Others {
	isOwn := func(head *kube.Object) bool {
		return head.GetNamespace() == s.Namespace() && head.GetName() == s.Name()
	}
	return &Others{lister{client: s.client, skip: isOwn}, namespace}
}

// In returns the store of the same name in another cluster.
func (s *Store) In(client *kube.Client) *Store {
	return NewStore(client, s.Namespace(), s.stack, s.stage)
}

// fewChanged is how many changed states are fetched one by one. More are fetched by one list of all.
const fewChanged = 2

// Read returns the states as they are now. The first read is one request. Later ones fetch only what has changed.
func (o *Others) Read(ctx context.Context) (all []Found, err error) {
	complete := false
	if o.known != nil {
		all, complete, err = o.readChanged(ctx)
	}
	if err == nil && !complete {
		all, err = o.list(ctx, o.namespace, roleLabel)
	}
	if err != nil {
		return nil, err
	}
	o.known = map[headVersion]Found{}
	for _, found := range all {
		o.known[found.head] = found
	}
	return all, nil
}

func (o *Others) readChanged(ctx context.Context) (all []Found, complete bool, err error) {
	heads, err := o.client.NoRetryOnForbidden().List(ctx, kube.Secrets.In(o.namespace), roleLabel+"="+headRole, kube.Metadata)
	if err != nil {
		return nil, false, fmt.Errorf("listing the stacks' states: %w", err)
	}
	heads = slices.DeleteFunc(heads, o.skip)
	changed := slices.DeleteFunc(slices.Clone(heads), func(head *kube.Object) bool { _, known := o.known[versionOf(head)]; return known })
	if len(changed) > fewChanged {
		return nil, false, nil
	}
	for _, head := range heads {
		found, known := o.known[versionOf(head)]
		if !known {
			selector := fmt.Sprintf("%s,%s=%s,%s=%s", roleLabel, stackLabel, head.GetLabels()[stackLabel], stageLabel, head.GetLabels()[stageLabel])
			fetched, err := o.list(ctx, head.GetNamespace(), selector)
			if err != nil || len(fetched) != 1 || fetched[0].Err != nil {
				return nil, false, err // it is gone or damaged, or its labels are, and only a full list shows which
			}
			found = fetched[0]
		}
		all = append(all, found)
	}
	return all, true, nil
}

type lister struct {
	client *kube.Client
	// skip may be nil.
	skip func(head *kube.Object) bool
	// known has the states that need not be decoded again.
	known map[headVersion]Found
}

// list reads heads and parts in one request, which is one consistent view of them.
func (l lister) list(ctx context.Context, namespace, selector string) ([]Found, error) {
	secrets, err := l.client.NoRetryOnForbidden().List(ctx, kube.Secrets.In(namespace), selector, kube.Whole)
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
		if NameOf(head) == "" || l.skip != nil && l.skip(head) {
			continue
		}
		found, known := l.known[versionOf(head)]
		if !known {
			found = Found{Stack: head.GetLabels()[stackLabel], Stage: head.GetLabels()[stageLabel], Namespace: head.GetNamespace(), head: versionOf(head)}
			found.State, found.Err = assemble(head, parts[head.GetNamespace()])
		}
		all = append(all, found)
	}
	return all, nil
}
