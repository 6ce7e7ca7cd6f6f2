package execute

import (
	"context"
	"errors"
	"fmt"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/health"
	"github.com/alchemy/alchemy/internal/rollout/watch"
	"github.com/alchemy/alchemy/internal/state"
)

// awaitReady waits for the resource's objects, other than its hooks.
func (t *step) awaitReady(ctx context.Context) error {
	r := t.resource
	options := watch.Options{Warn: func(line string) { t.Out.Warn(r.ID, "%s", line) }}
	options.Ended = func(s watch.Status) {
		key := object.Key{Group: object.Deployment.Group, Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}
		if key.Is(object.Revisioned...) && s.State == watch.Ready && s.Available > 0 {
			t.Journal.Applying(r).SawAvailable(model.ObjectID{Cluster: r.Cluster.Label, Key: key})
		}
	}
	if r.Spec.Wait != nil {
		options.Condition = r.Spec.Wait.Condition
	}
	if r.Spec.Existing != nil {
		return t.awaitExisting(ctx, options)
	}
	var targets []rollout.Target
	for _, o := range list.Filter(r.Objects, func(o *model.ObjectChange) bool { return o.Hook == nil }) {
		targets = append(targets, t.awaitTarget(o.ID, o.Version))
	}
	for _, entry := range t.unwritten() {
		// A Job that its TTL may have removed was awaited by an earlier run.
		if !entry.Transient || r.WasUnready() {
			targets = append(targets, t.awaitTarget(model.IDOf(entry), entry.Version))
		}
	}
	for n, target := range targets {
		if target.HasRevisions() {
			targets[n].Undo, targets[n].Rollback = t.Request.Suggest("rollout", "undo", target.Address(targets)), t.Request.Suggest("rollback")
		}
	}
	return r.Wrap(t.background.await(ctx, r.ID, targets, options))
}

func (t *step) awaitTarget(id model.ObjectID, version string) rollout.Target {
	target := rolloutTarget(t.resource.ID, id.Key, version, t.writer.applied(id))
	target.Templates, target.Health = t.Journal.Applying(t.resource).Templates(id), health.For(t.resource.Spec.Health, id.Key, version)
	return target
}

func rolloutTarget(resource string, key object.Key, version string, written *receipt) rollout.Target {
	target := rollout.Target{
		Resource: resource, APIVersion: key.GroupKind().WithVersion(version).GroupVersion().String(),
		Kind: key.Kind, Namespace: key.Namespace, Name: key.Name,
	}
	if written != nil {
		target.UID, target.Generation, target.ResourceVersion = written.uid, written.generation, written.resourceVersion
	}
	return target
}

// unwritten has the entries for the objects, hooks and skipped ones aside, that the run leaves as the state has them.
func (t *step) unwritten() []*state.Entry {
	if t.resource.Scope == model.Whole {
		return nil
	}
	written := list.GroupBy(t.resource.Objects, func(o *model.ObjectChange) model.ObjectID { return o.ID })
	left := list.GroupBy(t.resource.Left, func(o model.LeftObject) model.ObjectID { return o.ID })
	return list.Filter(t.resource.Entries(), func(entry *state.Entry) bool {
		return !entry.Hook && entry.Skipped == "" && written[model.IDOf(entry)] == nil && left[model.IDOf(entry)] == nil
	})
}

// requireRecorded fails if an unwritten object is missing. Jobs are left to the wait, whose failure has them run again.
func (t *step) requireRecorded(ctx context.Context) error {
	entries := list.Filter(t.unwritten(), func(entry *state.Entry) bool { return !entry.Is(object.Job) })
	found, err := t.Find(ctx, list.Map(entries, func(entry *state.Entry) state.Entry { return *entry }))
	if err != nil {
		return t.resource.Wrap(err)
	}
	var failures []error
	for _, entry := range entries {
		switch answer := found[model.IDOf(entry)]; {
		case answer.Err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", entry.Key, answer.Err))
		case !model.Exists(answer.Live):
			failures = append(failures, watch.CheckSent(rolloutTarget(t.resource.ID, entry.Key, entry.Version, nil), nil))
		}
	}
	return t.resource.Wrap(errors.Join(failures...))
}

// checkNotUndone fails if one of the resource's workloads was undone after its wait passed, as a bad canary would be.
// It is for an unchanged resource that others, which do change, depend on.
func (t *step) checkNotUndone(ctx context.Context) error {
	if t.resource.Spec.Existing != nil {
		return t.awaitReady(ctx) // nothing says that it is still ready
	}
	client := t.Clusters.Of(t.resource.ID).Client
	return t.resource.Wrap(parallel.Each(t.unwritten(), func(entry *state.Entry) error {
		target := t.awaitTarget(model.IDOf(entry), entry.Version)
		if target.Templates.Sent == nil {
			return nil
		}
		live, err := client.Get(ctx, target.Ref(), kube.Whole)
		if err != nil {
			return err
		}
		return watch.CheckSent(target, live)
	}))
}

// followedByChanges has the direct and indirect dependencies of the resources that are written.
func followedByChanges(changes *model.ChangeSet) map[string]bool {
	followed, edges := map[string]bool{}, changes.Edges()
	var mark func(ids []string)
	mark = func(ids []string) {
		for _, id := range ids {
			if !followed[id] {
				followed[id] = true
				mark(edges[id])
			}
		}
	}
	for _, r := range list.Filter(changes.Resources, func(r *model.ResourceChange) bool { return r.Scope == model.Whole }) {
		mark(r.After)
	}
	return followed
}
