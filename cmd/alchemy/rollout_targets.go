package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/review"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/internal/cluster/fleet"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/health"
	"github.com/alchemy/alchemy/internal/rollout/undo"
	"github.com/alchemy/alchemy/internal/rollout/watch"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/inventory"
)

// member is an object that a stack's state records.
type member struct {
	rollout.Target
	entry *state.Entry
	// address is what picks it on the command line.
	address string
}

// selection is the objects that an ID, or ID/NAME, stands for.
type selection struct {
	stack   *inventory.Inventory
	members []member
	masker  *inventory.Masker
	// subject names the selection in messages.
	subject string
}

// selectMembers takes the whole stack if address is empty.
func selectMembers(ctx context.Context, term *ui.Terminal, deployed *deployedFlags, address string) (*selection, error) {
	stack, err := deployed.open(ctx, term)
	if err != nil {
		return nil, err
	}
	s := &selection{stack: stack, subject: "stack " + review.Title(stack.State.Stack, stack.State.Stage)}
	id, name, named := strings.Cut(address, "/")
	ids := slices.Sorted(maps.Keys(stack.State.Resources))
	if address != "" {
		ids, s.subject = []string{id}, address
	}
	for _, id := range ids {
		resource, err := stack.State.Resource(id)
		if err != nil {
			return nil, err
		}
		s.members = append(s.members, membersOf(id, resource, stack.Keys, deployed)...)
	}
	if named {
		workloads := s.matching(member.HasPods)
		s.members = slices.DeleteFunc(slices.Clone(workloads), func(m member) bool { return m.Name != name && m.FullAddress() != address })
		if len(s.members) == 0 {
			return nil, fmt.Errorf("%s has no workload %q; it has %s", id, name, listMembers(workloads, func(m member) string { return m.Name }))
		}
	}
	s.masker = stack.Masker(ctx)
	return s, nil
}

func membersOf(id string, resource *state.Resource, keys state.Keys, deployed *deployedFlags) []member {
	var members []member
	for _, entry := range resource.Objects {
		// A Job that a rollback skipped was never created, and counts as done.
		if !entry.Old && (entry.Skipped == "" || entry.UID != "") {
			version := schema.GroupVersion{Group: entry.Group, Version: entry.Version}.String()
			target := rollout.Target{
				Resource: id, APIVersion: version, Kind: entry.Kind, Namespace: entry.Namespace, Name: entry.Name, Transient: entry.Transient,
				// With no Sent, an undo can be watched.
				Templates: rollout.Templates{Key: keys.ObjectKey(entry.Key), Ready: entry.ReadyTemplate},
			}
			if !entry.Hook {
				target.Health = health.For(resource.Health, entry.Key, entry.Version)
			}
			members = append(members, member{Target: target, entry: entry})
		}
	}
	targets := targetsOf(members)
	for i, m := range members {
		if m.HasRevisions() {
			members[i].address = m.Address(targets)
			members[i].Undo = deployed.command("rollout", "undo", members[i].address)
			members[i].Rollback = deployed.command("rollback")
		}
	}
	return members
}

func targetsOf(members []member) []rollout.Target {
	targets := make([]rollout.Target, len(members))
	for i, m := range members {
		targets[i] = m.Target
	}
	return targets
}

func listMembers(members []member, name func(member) string) string {
	if len(members) == 0 {
		return "none"
	}
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = name(m)
	}
	return strings.Join(names, ", ")
}

func (s *selection) matching(wanted func(member) bool) []member {
	return slices.DeleteFunc(slices.Clone(s.members), func(m member) bool { return !wanted(m) })
}

// workload is the selection's one Deployment, StatefulSet or DaemonSet.
func (s *selection) workload(ctx context.Context) (member, *undo.Workload, error) {
	found := s.matching(member.HasRevisions)
	switch len(found) {
	case 0:
		return member{}, nil, fmt.Errorf("%s has no Deployment, StatefulSet or DaemonSet", s.subject)
	case 1:
	default:
		return member{}, nil, fmt.Errorf("%s has several workloads; name one of %s", s.subject, listMembers(found, func(m member) string { return m.address }))
	}
	connected, err := s.stack.Connect(ctx, found[0].entry.Cluster)
	if err != nil {
		return member{}, nil, err
	}
	// An undo or a restart does not touch the state, so it needs no lock.
	return found[0], undo.NewWorkload(connected.Client.Ungated(), found[0].Target, s.masker.For(found[0].entry)), nil
}

// clusterTargets is the targets that one cluster holds.
type clusterTargets struct {
	*fleet.Member
	label   string
	targets []rollout.Target
}

// byCluster groups members by cluster. With an error it still returns the clusters that it reached.
func (s *selection) byCluster(ctx context.Context, members []member) (clusters []clusterTargets, err error) {
	grouped := map[string][]member{}
	for _, m := range members {
		grouped[m.entry.Cluster] = append(grouped[m.entry.Cluster], m)
	}
	for _, label := range slices.Sorted(maps.Keys(grouped)) {
		connected, connectErr := s.stack.Connect(ctx, label)
		if err = errors.Join(err, connectErr); connectErr == nil {
			clusters = append(clusters, clusterTargets{connected, label, targetsOf(grouped[label])})
		}
	}
	return clusters, err
}

// watch gives use a Watcher for the cluster.
func (c clusterTargets) watch(term *ui.Terminal, use func(*watch.Watcher) error) error {
	if c.Access.Sandbox {
		term.Note(noPodsInSandbox)
	}
	watcher, err := watch.New(c.Access.Config, c.Client)
	if err != nil {
		return err
	}
	defer watcher.Close()
	return use(watcher)
}

func (s *selection) maskStatus(status watch.Status) watch.Status {
	status.Cause, status.Detail, status.Note = s.masker.Text(status.Cause), s.masker.Text(status.Detail), s.masker.Text(status.Note)
	return status
}
