package applier

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/state"
)

// defaultRollbackTarget is the history's choice, unless a workload never became available in that revision and an earlier one did work.
func (s *session) defaultRollbackTarget(ctx context.Context) (*state.Revision, error) {
	index := s.recorded.History
	candidates := index.RollbackCandidates()
	if len(candidates) == 0 {
		return nil, ErrNoRollbackTarget
	}
	var workloads []*state.Entry
	for _, id := range s.recorded.IDs() {
		for _, entry := range s.recorded.Resources[id].Objects {
			// A workload's first template has no older one that could have worked.
			if len(candidates) > 1 && len(entry.Spans) > 1 && entry.Spans[1].Since <= candidates[0].Number {
				workloads = append(workloads, new(*entry))
			}
		}
	}
	if err := parallel.Each(workloads, func(entry *state.Entry) error { return s.refreshSpans(ctx, entry) }); err != nil {
		return nil, fmt.Errorf("cannot tell which revision worked, so name the one to go back to: %w", err)
	}
	var skipped []string
	for _, candidate := range candidates {
		broken := slices.IndexFunc(workloads, func(entry *state.Entry) bool { return entry.Spans.NeverWorked(candidate.Number, index) })
		if broken < 0 {
			for _, reason := range skipped {
				s.out.Warn("", "%s", reason)
			}
			return candidate, nil
		}
		skipped = append(skipped, fmt.Sprintf("revision %d is skipped: %s never became available in it", candidate.Number, workloads[broken].Key))
	}
	return candidates[0], nil
}

// refreshSpans adds to a copy of a workload's entry what the cluster shows now.
func (s *session) refreshSpans(ctx context.Context, entry *state.Entry) error {
	c, err := s.clusters.Reach(ctx, entry.Cluster)
	if err != nil {
		return nil // the plan reports a cluster that it needs and cannot reach
	}
	client, target := c.Client.NoRetryOnForbidden(), rollout.Target{APIVersion: "apps/v1", Kind: entry.Kind, Namespace: entry.Namespace, Name: entry.Name}
	live, err := client.Get(ctx, target.Ref(), kube.Whole)
	if live == nil {
		return err
	}
	templates := rollout.Templates{Key: s.recorded.ObjectKey(entry.Key), Sent: entry.SentTemplate, Ready: entry.ReadyTemplate}
	entry.Spans = entry.Spans.See(templates.Hash(), templates.Availability(live))
	if !entry.Is(object.Deployment) || !slices.ContainsFunc(entry.Spans, func(span state.Span) bool { return span.Seen == state.NeverAvailable }) {
		return nil
	}
	// A template's pods may have become available only after the next apply.
	revisions, err := rollout.ListRevisions(ctx, client, live)
	for _, revision := range revisions {
		if revision.ReplicaSet.Status.AvailableReplicas > 0 {
			entry.Spans = entry.Spans.See(templates.HashOf(*revision.Template), state.Available)
		}
	}
	if apierrors.IsForbidden(err) {
		return nil // a rollback needs no permission on ReplicaSets, so what the applies saw has to do
	}
	return err
}
