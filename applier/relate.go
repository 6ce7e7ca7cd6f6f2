package applier

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/object"
)

// relate infers the steps' edges, and refuses an object that is made twice in different ways.
func (r *run) relate() error {
	written := map[string][]string{}
	var made []object.Made
	for _, s := range r.steps {
		written[s.ID] = s.DependsOn
		made = append(made, s.made()...)
	}
	relations := object.Relate(written, made)
	var errs []error
	for _, duplicate := range relations.Duplicates {
		errs = append(errs, duplicate)
	}
	for _, s := range r.steps {
		s.after = relations.Edges[s.ID]
		for _, needed := range relations.Early[s.ID] {
			s.early = append(s.early, filter(r.byID[needed.Resource].items, func(i *item) bool { return i.Key == needed.Key })...)
		}
		s.items = distinct(s.items)
	}
	return errors.Join(errs...)
}

// edges maps each step to those that it follows.
func (r *run) edges() map[string][]string {
	after := make(map[string][]string, len(r.steps))
	for _, s := range r.steps {
		after[s.ID] = s.after
	}
	return after
}

// made describes the step's objects by their digests, which the state has for those that it does not write.
func (s *step) made() []object.Made {
	content := func(digest string, known bool) map[string]any {
		if !known {
			return nil
		}
		return map[string]any{"digest": digest}
	}
	var made []object.Made
	if s.extent != wholly {
		for _, claim := range s.held() {
			made = append(made, object.Made{
				Resource: s.ID, Cluster: claim.Cluster, Key: claim.Key, Defines: claim.Defines, Source: s.Source,
				Body: content(claim.Digest, claim.Digest != "" && s.extent != unselected && !claim.Hook),
			})
		}
		return made
	}
	for _, i := range s.items {
		made = append(made, object.Made{
			Resource: s.ID, Cluster: i.cluster, Key: i.Key, Defines: i.defines, Source: i.Source,
			Body: content(i.digest, !i.unknown && i.hook == nil),
		})
	}
	if s.pending {
		made = append(made, object.Made{Resource: s.ID, Cluster: s.site.label, Key: object.Key{Namespace: s.Namespace}})
	}
	return made
}

// distinct drops a resource's second copy of an object, unless one is a hook: a chart may make an object early, and again later.
func distinct(items []*item) []*item {
	seen := map[place]bool{}
	return filter(items, func(i *item) bool {
		repeated := seen[i.place] && i.hook == nil
		seen[i.place] = seen[i.place] || i.hook == nil
		return !repeated
	})
}

// mergeNamespaces gives every copy of a shared Namespace the labels and annotations of all,
// since they have one field manager, and each would remove the others'.
func (r *run) mergeNamespaces(ctx context.Context) error {
	isNamespace := func(i *item) bool { return i.Is(object.Namespace) }
	copies := map[place][]*item{}
	for _, s := range r.steps {
		for _, i := range filter(s.items, isNamespace) {
			copies[i.place] = append(copies[i.place], i)
		}
	}
	for _, s := range r.steps {
		if s.extent != untouched || !slices.ContainsFunc(s.made(), func(m object.Made) bool { return copies[place{m.Cluster, m.Key}] != nil }) {
			continue
		}
		items, err := r.itemsOf(ctx, s, placeholder, time.Time{}, nil)
		if err != nil {
			return s.fault(err)
		}
		for _, i := range filter(items, isNamespace) {
			copies[i.place] = append(copies[i.place], i)
		}
	}
	r.sharedMetadata = map[place]map[string]any{}
	for at, shared := range copies {
		if len(shared) < 2 {
			continue
		}
		slices.SortStableFunc(shared, func(a, b *item) int { return slices.Index(r.steps, a.step) - slices.Index(r.steps, b.step) })
		merged := map[string]any{}
		for _, i := range shared {
			merged = fields.Overlay(merged, object.Field[map[string]any](i.Body, "metadata"))
		}
		r.sharedMetadata[at] = merged
		for _, i := range shared {
			i.Body["metadata"] = merged
		}
	}
	return nil
}

// joinLate does for a step that is resolved at its turn what relate and mergeNamespaces did for the others.
func (r *run) joinLate(s *step) error {
	s.items = distinct(s.items)
	for _, i := range s.items {
		if shared := r.sharedMetadata[i.place]; shared != nil {
			i.Body["metadata"] = fields.Overlay(shared, object.Field[map[string]any](i.Body, "metadata"))
		}
		for _, id := range filter(r.wanted.by(i.place), func(id string) bool { return id != s.ID }) {
			theirs := ""
			if other := r.wanted.item(i.place); other == nil && i.claim != nil {
				theirs = i.claim.Digest
			} else if other != nil && other.step != s && !other.unknown {
				theirs = other.digest
			}
			if theirs != "" && theirs != i.digest && i.hook == nil && !i.Is(object.Namespace) {
				return object.Duplicate{
					First:  object.Made{Resource: id, Key: i.Key, Source: r.byID[id].Source},
					Second: object.Made{Resource: s.ID, Key: i.Key, Source: i.Source},
				}
			}
		}
	}
	return nil
}
