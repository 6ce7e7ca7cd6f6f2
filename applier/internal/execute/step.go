package execute

import (
	"context"
	"slices"
	"time"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/applier/internal/wanted"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// step is one resource's work, once those that it follows are done.
type step struct {
	Request  model.Request
	Clusters *clusters.Set
	Wanted   *wanted.Index
	Values   *late.Values
	Journal  *journal.Journal
	Replan   func(context.Context, *model.ResourceChange) (*model.ResourceChange, error)
	Find     func(context.Context, []state.Entry) (map[model.ObjectID]model.Found, error)
	Out      *report.Reporter
	cloud    cloud

	writer     *writer
	remover    *remover
	background *background

	// resource is as it was planned last, and intended is when that was saved in the state.
	resource *model.ResourceChange
	intended time.Time
	// early has the objects of other resources that go ahead of this one's.
	early      []write
	waitFailed bool
}

// earlyObjects finds the Namespaces and CRDs that a resource needs from resources that it cannot follow.
func earlyObjects(r *model.ResourceChange, steps map[string]*step) (early []write) {
	for _, needed := range r.Early {
		owner := steps[needed.Resource].resource
		for _, o := range owner.Objects {
			if o.ID.Key == needed.Key && owner.Refused == nil && !o.Body.HasPlaceholders() && o.Action != model.Recreate {
				early = append(early, write{resource: owner, ObjectChange: o})
			}
		}
	}
	return early
}

func (t *step) take(ctx context.Context) error {
	if t.resource.Proceeds() && !t.Request.NoWaits {
		if err := t.background.awaitInputs(ctx, t.resource); err != nil {
			return t.resource.Wrap(err)
		}
	}
	if t.resource.Tentative {
		if err := t.replan(ctx); err != nil {
			return err
		}
	}
	r := t.resource
	if r.Refused != nil {
		return r.Refused
	}
	if r.Writes() {
		if err := t.write(ctx); err != nil {
			return err
		}
	}
	if r.Writes() || r.NewAddress {
		t.Journal.Applying(r).Publish(t.Values)
	}
	if r.Scope == model.Whole {
		t.background.watchAddresses(ctx, r.ID)
	}
	if t.Request.Wait {
		if err := t.requireRecorded(ctx); err != nil {
			return err
		}
	}
	if !r.Awaited || (!r.Writes() && !t.Request.Wait) {
		return nil
	}
	err := t.awaitReady(ctx)
	t.waitFailed = err != nil && ctx.Err() == nil
	if err == nil || t.waitFailed {
		t.Journal.Applying(r).Awaited(err == nil)
	}
	return err
}

// replan takes the resource as it is now, and records that before any write.
func (t *step) replan(ctx context.Context) error {
	planned := t.resource
	r, err := t.Replan(ctx, planned)
	if err != nil {
		return err
	}
	warnOf(t.Out, r.ID, r.Warnings[len(planned.Warnings):], nil)
	t.resource = r
	if planned.Scope == model.Whole && r.Scope != model.Whole {
		t.Journal.Applying(planned).Restore()
		t.Journal.Applying(r).Rerecord()
	} else {
		t.withdrawDropped(planned)
	}
	if !r.Writes() || !t.Journal.Applying(r).Intend() {
		return nil // most resources declare just what was recorded for them
	}
	err = t.Journal.Save(ctx)
	t.intended = time.Now()
	return err
}

// withdrawDropped takes back the intents for the objects that the resource was planned with at first, and no longer has.
func (t *step) withdrawDropped(planned *model.ResourceChange) {
	idOf := func(o *model.ObjectChange) model.ObjectID { return o.ID }
	still, dropped := list.GroupBy(t.resource.Objects, idOf), *planned
	dropped.Objects = list.Filter(planned.Objects, func(o *model.ObjectChange) bool { return still[o.ID] == nil })
	t.Journal.Applying(&dropped).Withdraw(t.writer.sent(&dropped), false)
	t.Journal.Applying(&dropped).MarkObsolete(t.noLongerWanted(list.Map(dropped.Objects, idOf)))
}

func (t *step) noLongerWanted(ids []model.ObjectID) []model.ObjectID {
	return list.Filter(ids, func(id model.ObjectID) bool { return !t.Wanted.By(t.resource.ID, id) })
}

func (t *step) withdraw() {
	if t.resource.Writes() {
		t.Journal.Applying(t.resource).Withdraw(t.writer.sent(t.resource), t.waitFailed)
	}
}

func (t *step) writeOf(o *model.ObjectChange) write {
	return write{resource: t.resource, ObjectChange: o, intended: t.intended}
}

// write prunes, and then applies the resource's objects and hooks in their order.
func (t *step) write(ctx context.Context) error {
	r := t.resource
	if err := t.cloud.grantPermissions(ctx, r); err != nil {
		return r.Wrap(err)
	}
	hooks := &hookRunner{step: t, cleanedUp: map[model.ObjectID]bool{}}
	first, main := t.splitObjects(len(r.HooksOf(model.BeforeMain)) > 0)
	before, after := t.splitPrunes()
	for _, phase := range []func() error{
		func() error { return t.writer.writeInKindOrder(ctx, first) },
		func() error { return hooks.run(ctx, model.BeforeMain) },
		func() error { return r.Wrap(t.remover.remove(ctx, slices.Concat(before, r.Blockers))) },
		func() error { return t.writer.writeInKindOrder(ctx, main) },
		func() error { return r.Wrap(t.remover.remove(ctx, after)) },
		func() error { return hooks.run(ctx, model.AfterMain) },
	} {
		if err := phase(); err != nil {
			return err
		}
	}
	if r.Scope != model.Whole {
		return nil
	}
	if r.Record != nil {
		t.Journal.Applying(r).MarkObsolete(t.noLongerWanted(list.Map(r.Record.Objects, model.IDOf)))
	}
	released := hooks.released()
	if err := t.remover.transferHookEntries(ctx, released); err != nil {
		return r.Wrap(err)
	}
	t.Journal.Applying(r).Commit(t.Values.Get(late.Image(r.ID)), released)
	return nil
}

// splitObjects sends Namespaces and CRDs ahead of the hooks, which need them.
func (t *step) splitObjects(hasEarlyHooks bool) (first, main []write) {
	for _, w := range t.early {
		w.intended = t.intended
		first = append(first, w)
	}
	for _, o := range t.resource.Objects {
		switch {
		case o.Hook != nil:
		case hasEarlyHooks && o.ID.Is(object.Namespace, object.CRD):
			first = append(first, t.writeOf(o))
		default:
			main = append(main, t.writeOf(o))
		}
	}
	return first, main
}

// splitPrunes says which prunes go before the resource's objects are applied, and which after.
func (t *step) splitPrunes() (before, after []*model.Removal) {
	switch {
	case t.Wanted.Uncertain():
		return nil, nil // a pending resource may yet want them, so they wait for the final prune
	case t.resource.Unverified() && !t.Request.NoPreflight:
		return nil, t.resource.Prunes() // the apply itself is the trial
	}
	return t.resource.Prunes(), nil
}
