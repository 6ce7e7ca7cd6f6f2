package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/review"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/inventory"
)

// member is an object that a stack's state records.
type member struct {
	rollout.Target
	entry *state.Entry
	// address is what picks it on the command line.
	address string
	// takesSecrets means that secret values go into its resource's objects.
	takesSecrets bool
}

// selection is the objects that an ID, or ID/NAME, stands for.
type selection struct {
	stack   *inventory.Inventory
	members []member
	mask    func(string) string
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
		s.members = append(s.members, membersOf(id, resource, stack.Key, deployed)...)
	}
	if named {
		workloads := s.matching(member.HasPods)
		s.members = slices.DeleteFunc(slices.Clone(workloads), func(m member) bool { return m.Name != name && m.FullAddress() != address })
		if len(s.members) == 0 {
			return nil, fmt.Errorf("%s has no workload %q; it has %s", id, name, listMembers(workloads, func(m member) string { return m.Name }))
		}
	}
	s.mask = stack.Masker(ctx)
	return s, nil
}

func membersOf(id string, resource *state.Resource, key []byte, deployed *deployedFlags) []member {
	var members []member
	for _, entry := range resource.Objects {
		// A Job that a rollback skipped was never made, and counts as done.
		if !entry.Old && (entry.Skipped == "" || entry.UID != "") {
			version := schema.GroupVersion{Group: entry.Group, Version: entry.Version}.String()
			target := rollout.Target{
				Resource: id, APIVersion: version, Kind: entry.Kind, Namespace: entry.Namespace, Name: entry.Name, Transient: entry.Transient,
				// With no Sent, an undo can be watched.
				Templates: rollout.Templates{Key: key, Ready: entry.ReadyTemplate},
			}
			members = append(members, member{Target: target, entry: entry, takesSecrets: len(resource.Secrets)+len(entry.Masked) > 0})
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
func (s *selection) workload(ctx context.Context, retryTimeout time.Duration) (member, *rollout.Workload, error) {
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
	workload, err := rollout.NewWorkload(connected.Access.Config, found[0].Target, retryTimeout)
	return found[0], workload, err
}

// judgedCluster is the members that one cluster holds, and that cluster's judge.
type judgedCluster struct {
	judge   *rollout.Judge
	members []member
	sandbox bool
}

// judges groups members by cluster. With an error it still returns the clusters that it reached, to be closed.
func (s *selection) judges(ctx context.Context, members []member) (clusters []judgedCluster, err error) {
	grouped := map[string][]member{}
	for _, m := range members {
		grouped[m.entry.Cluster] = append(grouped[m.entry.Cluster], m)
	}
	for _, label := range slices.Sorted(maps.Keys(grouped)) {
		connected, connectErr := s.stack.Connect(ctx, label)
		if connectErr != nil {
			err = errors.Join(err, connectErr)
			continue
		}
		judge, judgeErr := rollout.NewJudge(connected.Access.Config, connected.Client)
		if err = errors.Join(err, judgeErr); judgeErr == nil {
			clusters = append(clusters, judgedCluster{judge, grouped[label], connected.Access.Sandbox})
		}
	}
	return clusters, err
}

func closeJudges(clusters []judgedCluster) {
	for _, cluster := range clusters {
		cluster.judge.Close()
	}
}

// maskError leaves an interrupt as it is, for main to know it.
func (s *selection) maskError(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return errors.New(s.mask(err.Error()))
}

func (s *selection) maskRow(row rollout.Row) rollout.Row {
	row.Cause, row.Detail = s.mask(row.Cause), s.mask(row.Detail)
	return row
}
