package render

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/lookups"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// digest gives each object its digest, and returns one for them all. That is the same whichever hooks the run applies.
func (r *renderer) digest(out *output) string {
	key := r.in.Recorded.ReleaseKey(r.in.Spec.Identity)
	digests := parallel.Map(out.objects, func(o *model.DesiredObject) string {
		if o.Digest == "" {
			o.Digest = r.in.Recorded.ObjectDigest(o.Body.Content())
		}
		if hasGeneratedName(o) {
			return key.Digest(withoutGeneratedName(o.Body.Content()))
		}
		if !slices.Equal(key, r.in.Recorded.ObjectKey(o.ID.Key)) {
			return key.Digest(o.Body.Content())
		}
		return o.Digest
	})
	digests = append(digests, list.Map(out.otherHooks, key.Digest)...)
	slices.Sort(digests)
	return key.DigestOf([]byte(strings.Join(digests, " ")))
}

// questions is a record with only what the pass asked the cluster.
func (r *renderer) questions(out *output) *state.Render {
	// No stack installs a group without a dot.
	asked := &state.Render{Lookups: out.lookups, APIs: list.Filter(out.testedAPIs, func(api string) bool { return strings.Contains(api, ".") })}
	if out.usage.AllAPIs {
		asked.APIs = []string{state.AllAPIs}
	}
	return asked
}

// record has what a later run needs to repeat the pass.
func (r *renderer) record(p pass, out *output) *state.Render {
	record := r.questions(out)
	record.Digest = r.digest(out)
	if out.usage.Clock {
		record.Time = p.funcs.Now
	}
	for _, o := range out.objects {
		apis := lookups.APIsOf(o.ID.Key, o.Defines)
		for _, key := range r.keysOf(o) {
			missed := lookups.Finds(record, key) && !slices.ContainsFunc(r.keysOf(o), func(key object.Key) bool { return out.found[key] })
			if missed || lookups.Tests(record, apis) && !slices.Contains(out.servedAPIs, apis[0]) {
				record.Unseen = append(record.Unseen, key)
			}
		}
		if out.found[o.ID.Key] {
			own := r.keyDigests(o.ID.Key, object.Field[map[string]any](o.Body.Content(), "data"))
			record.UnseenKeys = append(record.UnseenKeys, list.Filter(own, func(digest string) bool { return !slices.Contains(out.foundKeys, digest) })...)
		}
	}
	return record
}

// keyDigest stands for a key in an object's data, whose name may be secret.
func (r *renderer) keyDigest(key object.Key, name string) string {
	return r.in.Recorded.ReleaseKey(r.in.Spec.Identity).DigestOf([]byte(key.String() + " " + name))
}

func (r *renderer) keyDigests(key object.Key, data map[string]any) []string {
	return list.Map(slices.Sorted(maps.Keys(data)), func(name string) string { return r.keyDigest(key, name) })
}

// keysOf has two keys for a custom resource that names no namespace, since its scope is not settled yet.
func (r *renderer) keysOf(o *model.DesiredObject) []object.Key {
	if o.ID.Namespace != "" || !o.ID.IsCustom() {
		return []object.Key{o.ID.Key}
	}
	return []object.Key{o.ID.Key, o.PlacedIn(r.in.Spec.Namespace).ID.Key}
}

// earlierObjects are those that the release has so far. Of a release that Helm installed, they are only those that may hold a password.
func (r *renderer) earlierObjects() []*state.Entry {
	entries := slices.Concat(r.in.Entries, r.inferred)
	for _, key := range list.Filter(r.in.Release.HelmObjects, func(key object.Key) bool { return key.Is(object.Secret) }) {
		key.Namespace = cmp.Or(key.Namespace, r.in.Spec.Namespace)
		entries = append(entries, &state.Entry{Key: key, Version: "v1"})
	}
	return entries
}

func (r *renderer) declares(out *output, key object.Key) bool {
	return slices.ContainsFunc(out.objects, func(o *model.DesiredObject) bool {
		return o.ID.Name == key.Name && slices.Contains(r.keysOf(o), key)
	})
}

// keptByLookup lists the recorded objects that the chart renders only while it cannot find them, as in `if not (lookup …)`.
func (r *renderer) keptByLookup(ctx context.Context) (kept []object.Key) {
	p, asked := r.base, r.questions(r.first)
	var dropped []object.Key
	for _, entry := range r.in.Entries {
		found := r.first.found[entry.Key] || lookups.Tests(asked, lookups.APIsOf(entry.Key, entry.Defines))
		if found && !r.declares(r.first, entry.Key) {
			dropped = append(dropped, entry.Key)
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	p.hidden = slices.Concat(p.hidden, dropped)
	without, err := r.run(ctx, p)
	if err != nil {
		return dropped // the chart needs them
	}
	for _, entry := range r.in.Entries {
		if r.declares(without, entry.Key) && !r.declares(r.first, entry.Key) {
			kept = append(kept, entry.Key)
		}
	}
	return kept
}
