package resolve

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// keepsLiveSecrets reports whether a rollback goes ahead with the live values in place of the resource's secrets.
func (r *Resolver) keepsLiveSecrets(d *draft) bool {
	return r.Request.KeepLiveSecrets && d.LacksSecrets && r.Values.LacksOnlySecrets(d.Spec)
}

// withLiveSecrets is the fingerprint of a resource that was applied so. An apply that has the secrets sees a change in it.
func withLiveSecrets(d *draft, values *late.Values) string {
	return values.SpecFingerprint(d.Spec) + "live"
}

func (r *Resolver) fingerprint(d *draft) string {
	fromOthers := func(part schema.Part) bool { return part.Kind == schema.PartUID || part.Kind == schema.PartAddress }
	switch {
	case !r.keepsLiveSecrets(d):
		return r.Values.Fingerprint(d.Spec)
	case r.Values.SameAsApplied(d.Spec) && !slices.ContainsFunc(late.Parts(d.Spec), fromOthers):
		return d.Record.Fingerprint // only its secrets could differ, and they stay
	}
	return withLiveSecrets(d, r.Values)
}

// keepLiveSecrets gives each field that depends on a secret which cannot be had its live value. It fails if one has none.
func (x *expansion) keepLiveSecrets(ctx context.Context, d *draft) error {
	withOtherPlaceholders, err := x.builder(d).withOtherPlaceholders(ctx)
	if err != nil {
		return err
	}
	again, err := x.builder(d).build(ctx, late.Real)
	if err != nil {
		return err
	}
	withSamePlaceholders := twinsOf(again.objects)
	for _, entry := range d.Entries() {
		made := slices.ContainsFunc(d.built, func(o *model.DesiredObject) bool { return o.ID == model.IDOf(entry) })
		if !made && !entry.Hook && slices.Contains(entry.Masked, presence) {
			return d.Wrap(fmt.Errorf("whether the chart makes %s depends on a secret, and %s", entry.Key, strings.Join(x.Values.Unavailable(d.Spec), " and ")))
		}
	}
	for _, o := range list.Filter(d.Objects, func(o *model.DesiredObject) bool { return o.Body.HasPlaceholders() }) {
		dependent, found := withOtherPlaceholders.differing(o)
		if !found {
			return o.Wrap(fmt.Errorf("its name or its presence depends on %s, which cannot be had", strings.Join(o.Body.Missing(), " and ")))
		}
		random, _ := withSamePlaceholders.differing(o)
		if err := x.takeLiveValues(d, o, dependent, random); err != nil {
			return o.Wrap(err)
		}
	}
	return nil
}

func (x *expansion) takeLiveValues(d *draft, o *model.DesiredObject, dependent, random map[string]bool) error {
	source := liveSecrets{}
	if live := x.live[o.ID]; model.Exists(live) {
		source.live, source.leaves = live, fields.Leaves(live.Object)
	}
	// A mark may be on a whole map or list.
	marks := cmp.Or(x.Recorded.Entry(o.ID), &state.Entry{}).Masked
	wasSecret := func(path string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return fields.Under(path, mark) })
	}
	source.masked = list.Filter(slices.Sorted(maps.Keys(source.leaves)), wasSecret)
	var kept, lacking []string
	content := fields.MapLeaves("", o.Body.Content(), func(path string, leaf any) any {
		// A template may hide a dependence from two placeholders, as urlParse does. The last real render saw it.
		if !dependent[path] && (o.Index != model.FromChart || !wasSecret(path)) {
			return leaf
		}
		value := source.valueFor(path, leaf)
		switch {
		case value != nil:
			kept = append(kept, path)
			return value
		case !random[path] || holdsPlaceholder(leaf):
			lacking = append(lacking, path)
		}
		return leaf
	}).(map[string]any)
	missing := strings.Join(o.Body.Missing(), " and ")
	if len(lacking) > 0 {
		return fmt.Errorf("%s cannot be had, and %s has no live value to keep in its place", missing, slices.Min(lacking))
	}
	if len(kept) > 0 {
		slices.Sort(kept)
		d.Note("without %s, %s keeps the live value of %s", missing, o.ID.Key, strings.Join(kept, ", "))
	}
	x.setContent(o, o.Body.Proven(content))
	return nil
}

// holdsPlaceholder also looks into base64, where a placeholder may be beside random text.
func holdsPlaceholder(leaf any) bool {
	decoded, _ := base64.StdEncoding.DecodeString(fmt.Sprint(leaf))
	return strings.Contains(fmt.Sprint(leaf)+string(decoded), model.Placeholder)
}

// liveSecrets finds the live value of a field that depends on a secret.
type liveSecrets struct {
	live   *kube.Object
	leaves map[string]any
	// masked has the fields that held a secret when the object was last applied.
	masked []string
}

// valueFor returns nil if there is none. A position in a list proves nothing, as entries come and go, so there it
// takes an entry that held a secret, that nobody else has moved, and that has the same text around the secret.
func (s liveSecrets) valueFor(path string, leaf any) any {
	if fields.WithoutPositions(path) == path {
		return s.leaves[path]
	}
	around := strings.Split(fmt.Sprint(leaf), model.Placeholder)
	candidates := list.Filter(s.masked, func(other string) bool {
		text := fmt.Sprint(s.leaves[other])
		fits := (len(around) == 1 && other == path) || (len(around) > 1 && strings.HasPrefix(text, around[0]) && strings.HasSuffix(text, around[len(around)-1]))
		return s.leaves[other] != nil && fields.WithoutPositions(other) == fields.WithoutPositions(path) && fits && managers.ChangedBy(s.live, other) == ""
	})
	switch {
	case slices.Contains(candidates, path):
		return s.leaves[path]
	case len(candidates) == 1:
		return s.leaves[candidates[0]]
	}
	return nil
}
