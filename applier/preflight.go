package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
)

// preflight tries the steps' objects as server dry runs. That gives the fields that
// change, finds what must be recreated, and stops a step before it does harm.
func (r *run) preflight(ctx context.Context, steps []*step) error {
	r.findBlockers(steps)
	r.findAutoscalers(ctx, steps)
	err := each(steps, func(s *step) error {
		if s.refused != nil {
			return nil
		}
		r.pickReruns(s)
		if err := r.nameSharers(ctx, s); err != nil {
			return err
		}
		// What exists goes first, since it may turn out to need recreating, which puts the rest on trial too.
		exists := func(i *item) bool { return i.action != Create }
		refusals := r.tryAll(ctx, filter(s.items, exists))
		if r.purpose == planning || (s.risky() && !r.NoPreflight) {
			refusals = append(refusals, r.tryAll(ctx, filter(s.items, func(i *item) bool { return !exists(i) }))...)
		}
		r.judgeTrials(s, refusals)
		return nil
	})
	return errors.Join(err, context.Cause(ctx))
}

// risky reports whether the step prunes, recreates or adopts anything.
func (s *step) risky() bool {
	return slices.ContainsFunc(slices.Concat(s.prunes(), s.blockers), (*departure).deletes) ||
		slices.ContainsFunc(s.items, func(i *item) bool { return i.action == Adopt || i.action == Recreate })
}

// prunes are the departures that go before the step's objects are applied. An old generation goes last.
func (s *step) prunes() []*departure {
	return filter(s.leaving, func(d *departure) bool { return !d.claim.Old })
}

func (s *step) unverified() bool {
	return slices.ContainsFunc(s.items, func(i *item) bool { return i.unverified })
}

// refusal is an object's failed trial. A binding one holds whatever else the step does.
type refusal struct {
	item    *item
	err     error
	binding bool
}

func (r *run) tryAll(ctx context.Context, items []*item) []*refusal {
	refusals := make([]*refusal, len(items))
	for n, i := range items {
		refusals[n] = &refusal{item: i}
	}
	all(refusals, func(f *refusal) { f.binding, f.err = r.try(ctx, f.item) })
	return filter(refusals, func(f *refusal) bool { return f.err != nil })
}

// judgeTrials decides what the refusals mean for the step.
func (r *run) judgeTrials(s *step, refusals []*refusal) {
	var errs []error
	skippable := false
	for _, f := range refusals {
		i := f.item
		switch {
		case f.binding:
			errs = append(errs, i.fault(f.err))
		case r.curedByDelete(i, f.err):
		case r.excused(i, f.err) || r.NoPreflight:
			i.unverified = true
		case kube.IsFinal(f.err), kube.IsNamespaceTerminating(f.err), s.risky() && r.ledger != nil:
			errs, skippable = append(errs, i.fault(explain(f.err))), s.risky()
		default:
			// It may pass, as a right that is still on its way does. The real request is retried.
			i.unverified = true
			s.warn("%s could not be tried: %v", i.Key, f.err)
		}
	}
	if s.refused = errors.Join(errs...); skippable {
		s.refused = fmt.Errorf("%w\nnothing of %s was written or deleted (--no-preflight skips this check)", s.refused, s.ID)
	}
	existsUntried := slices.ContainsFunc(s.items, func(i *item) bool { return i.unverified && i.action != Create })
	s.tentative = s.tentative || (s.refused == nil && s.unverified() && (s.risky() || existsUntried))
}

// excused reports whether a refusal may be owed to something that this run has yet to make, change or learn.
func (r *run) excused(i *item, err error) bool {
	if i.unknown || r.blamesDeparting(err) {
		return true
	}
	coming := func(other *item) bool { return other != nil && other.differs && other.applied.Load() == nil }
	if coming(r.wanted.definition(i.place)) {
		return true
	}
	// The other three are looked up by admission and authorization, which never say that the object is malformed.
	if kube.IsFinal(err) {
		return kube.IsFromWebhook(err) && r.followsChange(i.step)
	}
	role := object.Key{Group: object.Role.Group, Kind: object.Field[string](i.Body, "roleRef", "kind"), Name: object.Field[string](i.Body, "roleRef", "name")}
	if role.Is(object.Role) {
		role.Namespace = i.Namespace
	}
	account := object.Key{Kind: object.ServiceAccount.Kind, Namespace: i.Namespace, Name: object.Field[string](i.Body, "spec", "serviceAccountName")}
	return coming(r.wanted.item(i.namespace())) || coming(r.wanted.item(place{i.cluster, role})) || coming(r.wanted.item(place{i.cluster, account}))
}

// curedByDelete reports whether the refusal is of a quota that an object which goes first is holding.
func (r *run) curedByDelete(i *item, err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota") &&
		(i.action == Recreate || slices.ContainsFunc(i.step.prunes(), func(d *departure) bool {
			return d.deletes() && d.GroupKind() == i.GroupKind() && d.Namespace == i.Namespace
		}))
}

// explain puts the server's less plain refusals into words that name the cause.
func explain(err error) error {
	if kube.IsNamespaceTerminating(err) {
		return fmt.Errorf("its Namespace is terminating, and takes no new objects: %w", err)
	}
	return err
}
