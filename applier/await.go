package applier

import (
	"context"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/internal/rollout"
)

// awaits reports whether the step is done only when it is ready: because that is asked for, or because its last wait failed.
func (r *run) awaits(s *step) bool {
	asked := s.Wait != nil || r.Wait || (s.record != nil && s.record.Unready)
	return asked && !s.site.Access.Sandbox && r.purpose != drifting
}

// awaitReady waits for the step's objects, other than its hooks.
func (r *run) awaitReady(ctx context.Context, s *step) error {
	var targets []rollout.Target
	written := map[place]bool{}
	for _, i := range filter(s.items, func(i *item) bool { return i.hook == nil }) {
		targets, written[i.place] = append(targets, s.target(i.Key, i.version, i.applied.Load())), true
	}
	for _, claim := range s.held() {
		// A Job that its TTL may have removed has been judged before.
		if s.extent != wholly && !written[placeOf(claim)] && !claim.Hook && (!claim.Transient || s.extent == partly) {
			targets = append(targets, s.target(claim.Key, claim.Version, nil))
		}
	}
	for n, target := range targets {
		if target.HasRevisions() {
			targets[n].Undo = r.Suggest("rollout", "undo", target.Address(targets))
		}
	}
	var o rollout.AwaitOptions
	if s.Wait != nil {
		o.Condition = s.Wait.Condition
	}
	return s.fault(r.await(ctx, s, targets, o))
}

func (r *run) awaitHook(ctx context.Context, i *item) error {
	target := i.step.target(i.Key, i.version, i.applied.Load())
	return i.step.fault(r.await(ctx, i.step, []rollout.Target{target}, rollout.AwaitOptions{RunToCompletion: true}))
}

func (s *step) target(key object.Key, version string, written *kube.Object) rollout.Target {
	ref := refOf(key, version)
	target := rollout.Target{Resource: s.ID, APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
	if written != nil {
		target.UID, target.Generation = string(written.GetUID()), written.GetGeneration()
	}
	return target
}

func (r *run) await(ctx context.Context, s *step, targets []rollout.Target, o rollout.AwaitOptions) error {
	at := s.site
	at.startJudge.Do(func() { at.judge, at.noJudge = rollout.NewJudge(at.Access.Config) })
	if at.noJudge != nil {
		return at.noJudge
	}
	o.Timeout, o.Progress = r.WaitTimeout, r.progressOf(s.ID)
	return at.judge.Await(ctx, targets, o)
}

// recordFailedWaits is the one write of a run with no changes: without it, the next apply would not run a failed Job again.
func (r *run) recordFailedWaits(ctx context.Context) {
	failed := filter(r.steps, func(s *step) bool { return s.unready })
	if len(failed) == 0 {
		return
	}
	record := func() { all(failed, r.ledger.awaited) }
	if err := r.locked(ctx, record, func() error { return nil }); err != nil {
		r.warn("", "the failed waits were not recorded: %v", err)
	}
}
