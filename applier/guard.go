package applier

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/internal/state"
)

// deletion is an object that the run would delete, for good or to create it again.
type deletion struct {
	place
	resource string
	site     *site
	live     *kube.Object
	// cascade receives what would go with it.
	cascade *[]ObjectRef
	// claim is nil for an object that is recreated.
	claim *state.Claim
	// losses is why that is refused without --allow-data-loss.
	losses []string
}

// guard looks at what the steps and departures would take away, and returns what is refused.
func (r *run) guard(ctx context.Context, steps []*step, leaving []*departure) ([]string, error) {
	refusals := r.refuseEmpty(steps)
	var deletions []*deletion
	for _, d := range filter(leaving, (*departure).deletes) {
		if d.Is(guarded...) && !terminating(d.live) {
			deletions = append(deletions, &deletion{place: d.place, resource: d.resource, site: d.site, live: d.live, cascade: &d.cascade, claim: &d.claim})
		}
	}
	var shrinking []*item
	for _, s := range steps {
		for _, i := range s.items {
			if i.action == Recreate && i.Is(guarded...) {
				deletions = append(deletions, &deletion{place: i.place, resource: s.ID, site: s.site, live: i.live, cascade: &i.cascade})
			} else if i.Is(object.StatefulSet) && (i.action == Update || i.action == Adopt) {
				shrinking = append(shrinking, i)
			}
		}
	}
	if err := each(deletions, func(d *deletion) error { return r.look(ctx, d, leaving) }); err != nil {
		return nil, err
	}
	refuse := func(id, doing string, losses []string) {
		if len(losses) > 0 && !r.AllowDataLoss {
			refusals = append(refusals, fmt.Sprintf("%s: %s %s (--allow-data-loss goes ahead)", id, doing, strings.Join(losses, "; and ")))
		}
	}
	for _, d := range deletions {
		refuse(d.resource, "deleting "+d.String(), d.losses)
	}
	for _, i := range shrinking {
		d := &deletion{place: i.place, site: i.step.site, live: i.live, cascade: &i.cascade}
		if err := r.lookAtScaleDown(ctx, d, i.Body); err != nil {
			return nil, err
		}
		refuse(i.step.ID, "scaling down "+i.String(), d.losses)
	}
	return refusals, nil
}

// refuseEmpty is the rule "empty is suspect".
func (r *run) refuseEmpty(steps []*step) (refusals []string) {
	if r.AllowEmpty || (r.purpose != applying && r.purpose != planning) {
		return nil
	}
	const override = "now has none (--allow-empty goes ahead)"
	if len(r.steps) == 0 && len(r.claimed) > 0 {
		return []string{fmt.Sprintf("stack %s had %d objects, and %s", r.stack.Name, len(r.claimed), override)}
	}
	for _, s := range filter(steps, func(s *step) bool { return s.extent == wholly && !s.pending }) {
		// A chart's own Namespace does not make its render any less empty.
		frame := 0
		if s.Chart != nil {
			frame = len(s.Objects)
		}
		if had := len(s.held()); had > frame && len(s.items)+len(s.dormant) <= frame {
			refusals = append(refusals, fmt.Sprintf("%s: %s had %d objects, and %s", s.Source, s.ID, had, override))
		}
	}
	return refusals
}

func (r *run) look(ctx context.Context, d *deletion, leaving []*departure) error {
	switch d.GroupKind() {
	case object.Namespace:
		return r.lookInNamespace(ctx, d, leaving)
	case object.CRD:
		return r.lookAtInstances(ctx, d, leaving)
	case object.StatefulSet:
		if object.Field[string](d.live.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" {
			return r.lookAtVolumes(ctx, d, 0)
		}
	case object.VolumeClaim:
		if r.purpose != destroying {
			d.losses = append(d.losses, "would lose its data")
		}
	}
	return nil
}

func (r *run) lookAtScaleDown(ctx context.Context, d *deletion, body map[string]any) error {
	next := fields.Overlay(d.live.Object, body)
	replicas := object.Field[int64](next, "spec", "replicas")
	if object.Field[string](next, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") != "Delete" {
		return nil
	}
	// With replicas no longer sent, the count may fall to the default.
	if object.Field[map[string]any](body, "spec")["replicas"] == nil &&
		slices.ContainsFunc(sharesOf(d.live), func(s *share) bool { return s.ours() && s.fields.Has(replicasField) }) {
		replicas = min(replicas, 1)
	}
	if replicas >= object.Field[int64](d.live.Object, "spec", "replicas") {
		return nil
	}
	return r.lookAtVolumes(ctx, d, replicas+object.Field[int64](next, "spec", "ordinals", "start"))
}

// lookAtVolumes lists a StatefulSet's claims from an ordinal on, which its retention policy deletes.
func (r *run) lookAtVolumes(ctx context.Context, d *deletion, from int64) error {
	volumes, err := r.lists.of(ctx, d.site, kube.VolumeClaims.In(d.Namespace), "")
	if apierrors.IsForbidden(err) {
		d.unseen("PersistentVolumeClaims")
		return nil
	}
	volumes = filter(volumes, func(volume *kube.Object) bool {
		ordinal, found := ordinalOf(volume, d.live)
		return found && ordinal >= from
	})
	d.takes(volumes)
	if r.purpose != destroying {
		d.loses("would, by its retention policy, delete", names(volumes))
	}
	return err
}

// ordinalOf recognises a claim that a StatefulSet made, by its name.
func ordinalOf(volume, set *kube.Object) (int64, bool) {
	for _, template := range object.Items(set.Object, "spec", "volumeClaimTemplates") {
		rest, found := strings.CutPrefix(volume.GetName(), object.Field[string](template, "metadata", "name")+"-"+set.GetName()+"-")
		if ordinal, err := strconv.ParseInt(rest, 10, 64); found && err == nil {
			return ordinal, true
		}
	}
	return 0, false
}

func (d *deletion) takes(objects []*kube.Object) {
	*d.cascade = nil
	for _, o := range objects {
		*d.cascade = append(*d.cascade, refOf(object.KeyOf(o.Object), o.GroupVersionKind().Version))
	}
}

func (d *deletion) loses(verb string, what []string) {
	const most = 5
	if len(what) > most {
		what = append(what[:most:most], fmt.Sprintf("%d more", len(what)-most))
	}
	if len(what) > 0 {
		d.losses = append(d.losses, verb+" "+strings.Join(what, ", "))
	}
}

func (d *deletion) unseen(what string) {
	d.losses = append(d.losses, "might delete "+what+", which you may not list")
}

func names(objects []*kube.Object) []string {
	var all []string
	for _, o := range objects {
		all = append(all, object.KeyOf(o.Object).String())
	}
	return all
}
