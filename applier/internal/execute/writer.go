package execute

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/guard"
	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/applier/internal/ssa"
	"github.com/alchemy/alchemy/applier/internal/wanted"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// write is one object to apply.
type write struct {
	*model.ObjectChange
	resource *model.ResourceChange
	// intended is when its entry was saved in the state.
	intended time.Time
}

// writer applies objects, and remembers what it has done to each.
type writer struct {
	Request  model.Request
	Clusters *clusters.Set
	Wanted   *wanted.Index
	Values   *late.Values
	Guard    guard.Guard
	Journal  *journal.Journal
	Out      *report.Reporter

	remover *remover

	mu       sync.Mutex
	progress map[model.ObjectID]*progress
}

// writeInKindOrder applies the objects of each level of the kind order side by side.
//
// The server takes seconds to serve large CRDs, and what cannot need them goes meanwhile. A workload
// can, though it is no instance: operators such as Prometheus's look for their kinds only when they start.
func (w *writer) writeInKindOrder(ctx context.Context, writes []write) error {
	levelOf := func(o write) int { return object.Level(o.ID.GroupKind()) }
	mayNeedCRDs := func(o write) bool { return levelOf(o) >= object.Level(object.Deployment) }
	writeLevels := func(writes []write) error {
		for _, level := range list.ByLevel(writes, levelOf) {
			if err := parallel.Each(level, func(o write) error { return w.write(ctx, o) }); err != nil {
				return abridged(err)
			}
		}
		return nil
	}
	parts := list.GroupBy(writes, mayNeedCRDs)
	if err := writeLevels(parts[false]); err != nil {
		return err
	}
	if err := w.awaitServed(ctx, parts[false]); err != nil {
		return err
	}
	return writeLevels(parts[true])
}

var pastTense = map[model.Action]string{
	model.None: "applied", model.Create: "created", model.Adopt: "adopted", model.Update: "updated", model.Recreate: "recreated",
}

// write applies one object, and records it.
func (w *writer) write(ctx context.Context, o write) error {
	applied, done := o.Live, w.progressOf(o.ID)
	// Its live digest or its dry run showed that it is as it was last sent, and nothing has touched it since.
	settled := o.Action == model.None && o.Entry.Digest == o.Digest && !w.Request.Force && !done.sent.Load() && o.Entry.Replacement == nil
	if !settled {
		var err error
		if o.Predecessor != nil {
			applied, err = w.sendInPlaceOf(ctx, o, o.Predecessor.Removal)
		} else {
			applied, err = w.send(ctx, o)
		}
		if err != nil {
			return o.Wrap(model.Explain(err))
		}
		w.Journal.Applying(o.resource).SentTemplate(o.ObjectChange, applied)
		w.Out.Emit(report.Object, o.Resource, o.ID.String()+" "+pastTense[o.Action])
	}
	done.applied.Store(w.receiptOf(o, applied))
	w.Wanted.MarkApplied(o.ID)
	w.Journal.Applying(o.resource).Applied(o.ObjectChange, applied, !o.HasUnknownFields && !done.trimmed.Load())
	if o.Index != model.FromChart {
		w.Values.Set(late.UID(o.Resource, o.Index), string(applied.GetUID()))
	}
	return nil
}

func (w *writer) targetOf(o write) ssa.Object {
	target := ssa.Object{Client: w.Clusters.Of(o.Resource).Client, Ref: o.Ref, Autoscaled: o.Autoscaled, Live: o.Live}
	if o.Index == model.FromChart {
		target.Client = target.Client.Lenient(func(path string) {
			w.progressOf(o.ID).trimmed.Store(true)
			if warning := o.UnknownFieldWarning(path); !slices.Contains(o.resource.Warnings, warning) {
				w.Out.Warn(o.Resource, "%s", warning)
			}
		})
	}
	return target
}

func (w *writer) send(ctx context.Context, o write) (*kube.Object, error) {
	body, err := o.Body.Final()
	if err == nil {
		err = w.prepare(ctx, o, body)
	}
	if err != nil {
		return nil, err
	}
	target, applied, err := w.applyWhenServed(ctx, o, body)
	// The server takes an apply onto an object that is being deleted, but that is no success.
	if err == nil && model.IsTerminating(applied) {
		if err = target.AwaitGone(ctx, applied, w.Out.ProgressOf(o.Resource)); err == nil {
			_, applied, err = w.applyWhenServed(ctx, o, body)
		}
	}
	if immutable := ssa.ImmutableFields(err); len(immutable) > 0 {
		return nil, cmp.Or(w.Guard.RefuseRecreate(o.ObjectChange, strings.Join(immutable, ", ")+" cannot be changed", immutable, nil), err)
	}
	if err != nil {
		return nil, err
	}
	return applied, target.DropLegacyManagers(ctx, body, applied, o.Action == model.Adopt)
}

// prepare clears the way for the apply.
func (w *writer) prepare(ctx context.Context, o write, body model.FinalBody) error {
	target, mustFence := w.targetOf(o), false
	if o.Adopts {
		var err error
		if mustFence, err = w.Guard.Neighbours.AwaitRelease(ctx, o.DesiredObject, o.intended, target.Client.RetryTimeout()); err != nil {
			return err
		}
	}
	if err := w.passOnIdentity(ctx, o, body); err != nil {
		return err
	}
	live := o.Live
	switch saved := o.Replacement(); {
	case o.Action == model.Recreate:
		return w.deleteToRecreate(ctx, o)
	case saved != nil:
		var err error
		if live, err = w.finishSwap(ctx, o, body, saved); err != nil {
			return err
		}
		target.Autoscaled = target.Autoscaled || o.KeptReplicas != nil
	case o.Action == model.Create:
		return w.prepareCreation(ctx, o, body)
	}
	if o.Reclaimed != nil {
		if err := target.Reclaim(ctx, o.Reclaimed); err != nil {
			return err
		}
	}
	if err := w.Guard.CheckUpdate(ctx, o.ObjectChange, w.remover.index); err != nil {
		return err
	}
	if err := w.workAround(ctx, o, body); err != nil {
		return err
	}
	if err := target.FixOwnership(ctx, body, live); err != nil {
		return err
	}
	markSent := func() { w.progressOf(o.ID).sent.Store(true) }
	if err := target.Empty(ctx, body, live, markSent); err != nil || !mustFence {
		return err
	}
	markSent()
	return target.Fence(ctx, body)
}

func (w *writer) prepareCreation(ctx context.Context, o write, body model.FinalBody) (err error) {
	if model.IsTerminating(o.Live) {
		err = w.targetOf(o).AwaitGone(ctx, o.Live, w.Out.ProgressOf(o.Resource))
	}
	if err != nil || o.KeptReplicas == nil {
		return err
	}
	// An earlier release was killed during a swap. It saved only the count.
	w.progressOf(o.ID).sent.Store(true)
	return w.targetOf(o).CreateWithReplicas(ctx, body, *o.KeptReplicas)
}

// deleteToRecreate deletes an object that is recreated. A hook that must be kept is applied in place, if it is not one that runs.
func (w *writer) deleteToRecreate(ctx context.Context, o write) error {
	candidate := keep.ForRecreate(o.DesiredObject, o.Live)
	if o.Rerun {
		candidate = keep.ForRerun(o.DesiredObject, o.Live)
	}
	kept, err := w.deleteAndWait(ctx, o, candidate, o.intended)
	if err == nil && kept.Applies() && (!o.Rerun || o.ID.RunsOnce()) {
		return errors.New(kept.NoRecreate())
	}
	return err
}

// deleteAndWait has the guard delete an object that is recreated, or a hook that has served, and waits until it is gone.
func (w *writer) deleteAndWait(ctx context.Context, o write, candidate keep.Candidate, announced time.Time) (model.KeepReason, error) {
	done := w.progressOf(o.ID)
	done.sent.Store(true)
	outcome, err := w.Guard.Delete(ctx, guard.Deletion{
		Candidate: candidate, Cluster: w.Clusters.Of(o.Resource), Ref: o.Ref, Announced: announced, Planned: w.remover.index,
		MadeByThisRun: done.applied.Load() != nil && (o.Action == model.Create || o.Action == model.Recreate),
	})
	if err != nil || outcome.Kept.Applies() {
		return outcome.Kept, err
	}
	done.applied.Store(nil)
	return model.KeepReason{}, w.targetOf(o).AwaitGone(ctx, candidate.Live, w.Out.ProgressOf(o.Resource))
}
