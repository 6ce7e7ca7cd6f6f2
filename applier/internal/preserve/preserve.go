// Package preserve gives rendered objects what they must keep of the live ones. It sends no request, and does not change its input.
//
// A generated password is the exception: other fields are made from it, so package render gives it back to the chart's templates.
package preserve

import (
	"fmt"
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

// Input is a rendered resource, and what it is to keep.
type Input struct {
	Resource *model.DesiredResource
	Live     model.Live
	Recorded *model.Recorded

	// Sizes keeps the size of each volume, which cannot shrink.
	Sizes bool
	// Secrets keeps each field that depends on a secret which is unavailable. Unavailable says why it is.
	Secrets     bool
	Unavailable []string
	// SecretSwitches means that, when the resource's spec was applied before, a secret decided which fields it had.
	SecretSwitches bool
}

// Objects returns copies of the resource's objects with their final bodies, and notes on what they keep.
func Objects(in Input) (objects []*model.DesiredObject, notes []string, err error) {
	r := in.Resource
	if err := in.checkSwitches(); err != nil {
		return nil, nil, r.Wrap(err)
	}
	for _, rendered := range r.Objects {
		o, live := new(*rendered), in.Live[rendered.ID]
		if !model.Exists(live) {
			live = nil
		}
		if !o.Keep && r.KeepsProtection && slices.ContainsFunc(in.Recorded.EntriesFor(o.ID), func(e model.ResourceEntry) bool { return e.Keep }) {
			o.Keep, o.ExtraKeep = true, true
		}
		update := func(body model.Body, note string) {
			if o.Body, o.Digest = body, in.Recorded.ObjectDigest(body.Content()); note != "" {
				notes = append(notes, note)
			}
		}
		if in.Sizes && live != nil && o.ID.Is(object.PVC, object.StatefulSet) {
			update(withLiveSizes(o, live))
		}
		if in.Secrets && o.Body.HasPlaceholders() {
			body, note, err := withLiveSecrets(o, live, in.secretFields(o, live))
			if err != nil {
				return nil, nil, o.Wrap(err)
			}
			update(body, note)
		}
		switch {
		case live == nil:
		case o.Recheck:
			if sent := in.Recorded.EntryBy(r.ID, o.ID).Digest; o.Digest != sent || o.Body.HasPlaceholders() {
				update(in.asLastSent(o, sent, live), "")
			}
		case r.Release != nil && r.Release.SameObjects && len(o.Origins.Volatile) > 0:
			update(o.Body.WithContent(withLiveValues(o.Body.Content(), live, o.Origins.Volatile.Has)), "")
		}
		if o.Ignore, err = in.ignoreRules(o); err != nil {
			return nil, nil, o.Wrap(err)
		}
		if o.Ignore != nil && live != nil {
			var content map[string]any
			content, o.Ignore.Kept = Ignored(o.Body.Content(), live, o.Ignore)
			if o.Body = o.Body.WithContent(content); r.Scope == model.Whole && len(o.Ignore.Kept) > 0 {
				notes = append(notes, fmt.Sprintf("%s keeps its live %s: what the files say there is ignored", o.ID.Key, shownPaths(o)))
			}
		}
		objects = append(objects, o)
	}
	return objects, notes, nil
}

// shownPaths stops at a map or a list whose keys are secret.
func shownPaths(o *model.DesiredObject) string {
	secret := mask.FieldsOf(o.Body.Content(), nil, o.Body.SecretFields(), nil)
	return strings.Join(slices.Compact(list.Map(o.Ignore.Kept, secret.Path)), ", ")
}

// asLastSent gives the body the live values of the fields that cannot be rendered again: generated ones, timestamps and
// placeholders. It stops lacking its secrets only if its digest proves that it is then the body that was sent.
func (in Input) asLastSent(o *model.DesiredObject, sent string, live *kube.Object) model.Body {
	unrepeatable := o.Origins.Volatile.Union(o.Origins.Unknown)
	content := withLiveValues(o.Body.Content(), live, unrepeatable.Has)
	if in.Recorded.ObjectDigest(content) == sent {
		return o.Body.Proven(content)
	}
	if clusterMayDiffer(in.Resource) {
		return o.Body.WithContent(content)
	}
	// An earlier release may have rendered a field otherwise, or a template may hide its use of a secret. Nobody else owns such a field.
	others := managers.OthersOf(live)
	ours := withLiveValues(content, live, func(path string) bool { return others.At(path) == "" })
	switch {
	case in.Recorded.ObjectDigest(ours) == sent:
		return o.Body.Proven(ours)
	case len(unrepeatable) == 0:
		return o.Body.WithContent(ours)
	}
	return o.Body.WithContent(content)
}

// clusterMayDiffer reports whether a chart may render other objects than it last applied because of what it asked about others' objects.
func clusterMayDiffer(r *model.DesiredResource) bool {
	if r.Release == nil || r.Release.SameObjects || r.Release.Render == nil || r.LacksSecrets {
		return false
	}
	return r.Record.LastRender() != nil || slices.ContainsFunc(r.Release.Render.Lookups, func(asked object.Key) bool {
		return !slices.ContainsFunc(r.Entries(), func(entry *state.Entry) bool { return entry.Key == asked })
	})
}

// withLiveValues returns a copy of body that has the live value at each chosen path where there is another.
func withLiveValues(body map[string]any, live *kube.Object, choose func(path string) bool) map[string]any {
	leaves := fields.Leaves(live.Object)
	return fields.MapLeaves("", body, func(path string, leaf any) any {
		if leaves[path] != nil && leaves[path] != leaf && choose(path) {
			return leaves[path]
		}
		return leaf
	}).(map[string]any)
}
