package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/alchemy/alchemy/applier/internal/cascade"
	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// question is a change to assess.
type question struct {
	cascade.Change
	resource string
	// purpose is that of a delete, and knownVolumes are the Volumes of its state.Entry.
	purpose      keep.Purpose
	knownVolumes []string
	planned      *Planned
}

func (q question) gerund() string {
	switch {
	case q.Next == nil && q.purpose == keep.Recreate:
		return "recreating"
	case q.Next == nil:
		return "deleting"
	case q.ID.Is(object.CRD):
		return "changing"
	}
	return "scaling down"
}

// mayBeLeft reports whether the run can succeed without the change.
func (q question) mayBeLeft() bool {
	return q.Next == nil && (q.purpose == keep.Remove || q.purpose == keep.CleanUp)
}

// assessment turns one change's effects into a verdict.
type assessment struct {
	question
	verdict
	guard   Guard
	others  *model.Others
	effects cascade.Effects
	// bound has the PVCs and PersistentVolumes that must stay for the sake of what they are bound to, with its name.
	bound map[types.UID]string
}

// assess asks what else a change removes, and decides what that means.
func (g Guard) assess(ctx context.Context, q question) (_ verdict, err error) {
	a := &assessment{question: q, guard: g, bound: map[types.UID]string{}}
	// A delete has just read them, after its announcement.
	if a.others, err = g.Neighbours.Since(ctx, time.Time{}); err != nil {
		return verdict{}, err
	}
	run := *q.planned.run
	for id, version := range a.others.Guarded {
		run.Theirs = append(run.Theirs, cascade.Own{ID: id, Version: version, Stays: true})
	}
	run.Stays = func(id model.ObjectID, live *kube.Object) bool {
		return a.stays(live) || len(a.others.Protecting(id)) > 0
	}
	for again := true; again; again = a.followBindings() {
		if a.effects, err = g.Cascade.Of(ctx, &run, q.Change); err != nil {
			return verdict{}, err
		}
	}
	a.weighOwnLoss()
	a.weighSurvivors()
	a.weighDependents()
	a.weighFields()
	if q.Next == nil && q.ID.Is(object.Namespace, object.CRD) {
		err = a.weighContents(ctx)
	} else {
		a.weighUnseen()
	}
	return a.verdict, err
}

func (a *assessment) stays(o *kube.Object) bool {
	return a.bound[o.GetUID()] != "" || a.planned.stays(a.IDOf(o), o) || a.others.Guards(a.IDOf(o))
}

// guards reports whether this stack or another protects or retains the object, or the plan shows it as kept.
func (a *assessment) guards(o *kube.Object) bool {
	return a.planned.guards(a.IDOf(o), o) || a.others.Guards(a.IDOf(o))
}

// noteProtection records that the change would take the object, in case it is protected.
func (a *assessment) noteProtection(id model.ObjectID) {
	if resource := cmp.Or(a.guard.Protector(id), a.others.Protector(id)); resource != "" && a.protected == nil {
		doing := "delete"
		if a.Next != nil {
			doing = "scale down"
		} else if a.purpose == keep.Recreate {
			doing = "recreate"
		}
		a.protected = &protection{resource, fmt.Sprintf("%s %s, and %s with it", doing, a.ID.Key, id.Key)}
	}
}

// followBindings keeps each side of a binding whose other side is retained. It reports whether that changes the effects.
func (a *assessment) followBindings() (changed bool) {
	for _, b := range a.effects.Bindings {
		id := a.IDOf(b.Staying)
		a.noteProtection(id)
		if a.bound[b.Deleted.GetUID()] == "" && a.protected == nil && a.guards(b.Staying) {
			a.bound[b.Deleted.GetUID()], changed = id.String(), true
		}
	}
	return changed
}

// weighOwnLoss looks at the object itself.
func (a *assessment) weighOwnLoss() {
	if a.Next != nil {
		return
	}
	if other := a.bound[a.Live.GetUID()]; other != "" && a.mayBeLeft() {
		a.needs = other
	} else if other != "" {
		a.impossible = "would delete the storage of " + other + ", which is retained"
	}
	if (a.ID.Is(object.PVC) || cascade.IsBound(a.Live)) && !a.guard.Request.DeleteOwnData {
		a.losses = append(a.losses, "would lose its data")
	}
	if finalizers := finalizersOf(a.ID, a.Live); a.purpose == keep.Recreate && len(finalizers) > 0 {
		a.addLoss("would lose whatever is deleted by its finalizer", finalizers)
	}
}

// finalizersOf lists those by which a custom resource's controller cleans up after it.
func finalizersOf(id model.ObjectID, live *kube.Object) []string {
	return list.Filter(live.GetFinalizers(), func(name string) bool {
		return id.IsCustom() && name != metav1.FinalizerDeleteDependents && name != metav1.FinalizerOrphanDependents
	})
}

func (a *assessment) weighSurvivors() {
	for _, s := range a.effects.Survivors {
		id := a.IDOf(s.Object)
		a.noteProtection(id)
		switch {
		case a.Next == nil:
			a.survivors = append(a.survivors, s)
		// The controller sets a PVC's owner only as it scales down, so there is no reference to remove yet.
		case a.bound[s.GetUID()] != "" || a.guards(s.Object):
			a.impossible = fmt.Sprintf("would, by its retention policy, delete %s, which is retained: set whenScaled to Retain", id.Key)
		default:
			a.effects.Dependents = append(a.effects.Dependents, s.Object)
		}
	}
}

func (a *assessment) weighDependents() {
	taken := a.effects.Dependents
	for _, b := range a.effects.Bindings {
		if a.bound[b.Deleted.GetUID()] == "" && a.IDOf(b.Staying).Is(object.Volume) {
			taken = append(taken, b.Staying)
		}
	}
	// The plan shows the others already, or they are only links in a chain of owners.
	a.cascade = list.Filter(taken, func(o *kube.Object) bool {
		return !a.planned.run.Deletes(o) && (a.IDOf(o).Is(object.PVC, object.Volume) || a.guard.Recorded.Entry(a.IDOf(o)) != nil)
	})
	slices.SortFunc(a.cascade, func(x, y *kube.Object) int { return a.IDOf(x).Compare(a.IDOf(y).Key) })
	if !a.guard.Request.DeleteOwnData {
		a.addLoss("would also delete", names(list.Filter(a.cascade, cascade.HoldsData)))
	}
}

func (a *assessment) weighFields() {
	for _, f := range a.effects.Fields {
		if id := a.IDOf(f.Instance); a.guard.Recorded.Entry(id) == nil && !a.guard.Wanted.Has(id) {
			a.fields = list.AppendOnce(a.fields, fmt.Sprintf("%s of %s", strings.Join(f.Paths, " and "), id.Key))
		}
	}
	a.addLoss("would remove", a.fields)
}

// weighUnseen refuses only for the kinds that commonly own PVCs, so that a Role with no access to PVCs can delete the rest.
func (a *assessment) weighUnseen() {
	for _, u := range a.effects.Unseen {
		ownsVolumes := a.ID.IsCustom() || a.ID.Is(object.StatefulSet, object.CRD)
		if (!u.Owner && ownsVolumes) || (u.Owner && a.ID.IsCustom() && !a.guard.Request.DeleteOwnData) {
			a.addUnseen(u)
		}
	}
}
