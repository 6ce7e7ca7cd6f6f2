package preserve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/state"
)

// checkSwitches refuses to do without a secret that decides which objects or fields a chart has. Live values cannot stand in for that.
func (in Input) checkSwitches() error {
	r := in.Resource
	if !in.Secrets || r.Spec.Chart == nil || r.Scope != model.Whole || r.Record == nil {
		return nil
	}
	refuse := func(what string) error {
		return fmt.Errorf("%s depends on a secret, and %s", what, strings.Join(in.Unavailable, " and "))
	}
	wanted, last := r.Wants(), r.Record.LastRender()
	for _, entry := range r.Entries() {
		if !entry.Hook && slices.Contains(entry.Masked, model.Presence) && !slices.Contains(wanted, model.IDOf(entry)) {
			return refuse("whether the chart renders " + entry.String())
		}
	}
	if in.SecretSwitches || last != nil && last.SecretSwitches {
		return refuse("which fields the chart renders")
	}
	// With no record of the render, a secret field that would be dropped is the only sign.
	for _, o := range list.Filter(r.Objects, func(o *model.DesiredObject) bool { return last == nil && in.Recorded.Entry(o.ID) != nil }) {
		paths := slices.Collect(maps.Keys(fields.Leaves(o.Body.Content())))
		for _, mark := range in.Recorded.Entry(o.ID).Masked {
			if mark != model.Presence && !slices.ContainsFunc(paths, func(path string) bool { return mask.Holds([]string{mark}, path) }) {
				return refuse(fmt.Sprintf("whether %s has %s", o.ID.Key, mark))
			}
		}
	}
	return nil
}

// secretFields has the fields that depended on a secret when the object was last applied.
func (in Input) secretFields(o *model.DesiredObject, live *kube.Object) []string {
	marks := cmp.Or(in.Recorded.Entry(o.ID), &state.Entry{}).Masked
	if record := in.Resource.Record; live != nil && o.ID.Is(object.Secret) && record != nil && record.Release != nil && record.Release.Render == nil {
		// An older state does not say which keys those are.
		for key := range object.Field[map[string]any](live.Object, "data") {
			marks = append(slices.Clip(marks), fields.Child("data", key))
		}
	}
	return marks
}

// withLiveSecrets gives each field that depends on an unavailable secret its live value, and fails if one has none. live may be nil.
func withLiveSecrets(o *model.DesiredObject, live *kube.Object, marks []string) (body model.Body, note string, err error) {
	missing := strings.Join(o.Body.Missing(), " and ")
	if o.Origins.UnknownIdentity {
		return body, "", fmt.Errorf("its name or its presence depends on %s, which is unavailable", missing)
	}
	source := liveSecrets{live: live}
	if live != nil {
		source.leaves = fields.Leaves(live.Object)
	}
	// A mark may be on a whole map or list.
	wasSecret := func(path string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return fields.Under(path, mark) })
	}
	source.masked = list.Filter(slices.Sorted(maps.Keys(source.leaves)), wasSecret)
	var kept, lacking []string
	content := fields.MapLeaves("", o.Body.Content(), func(path string, leaf any) any {
		unknown := o.Origins.Unknown.Has(path)
		// A template may hide a dependence from two placeholders, as urlParse does. The last real render saw it.
		// Generated values stay too, since a kept field may have been made from one.
		if !unknown && !o.Origins.Volatile.Has(path) && (o.Index != model.FromChart || !wasSecret(path) || o.Origins.Preserved.Has(path)) {
			return leaf
		}
		if value := source.valueFor(path, leaf); value != nil {
			kept = append(kept, path)
			return value
		}
		if unknown || wasSecret(path) && !o.Origins.Volatile.Has(path) {
			lacking = append(lacking, path)
		}
		return leaf
	}).(map[string]any)
	if len(lacking) > 0 {
		return body, "", fmt.Errorf("it needs the value of %s, and %s has no live value to keep", missing, slices.Min(lacking))
	}
	if slices.Sort(kept); len(kept) > 0 {
		note = fmt.Sprintf("without %s, %s keeps the live value of %s", missing, o.ID.Key, strings.Join(kept, ", "))
	}
	return o.Body.Proven(content), note, nil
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
