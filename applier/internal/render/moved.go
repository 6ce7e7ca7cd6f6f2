package render

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/passwords"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart/funcs"
	"github.com/alchemy/alchemy/internal/state"
)

// mover follows the passwords that are not where the chart renders them now, as after a key or a Secret was renamed.
type mover struct {
	renderer *renderer
	// kept has the live text of each password that has been found, by its ID.
	kept map[string]string
}

// follow adds to kept each password that the state shows to have moved.
// It refuses a new password if one that the release drops may be the same, under another name.
func (m mover) follow(ctx context.Context, dependent []*field) error {
	entries := m.renderer.earlierObjects()
	for _, try := range []attempt{m.take, m.refuseDropped} {
		for _, p := range passwordsOf(m.renderer.first) {
			if err := m.tryEach(ctx, try, p, dependent, entries); err != nil {
				return err
			}
		}
	}
	return nil
}

// attempt looks in an earlier object for the password that a field shows.
type attempt func(context.Context, funcs.Generated, *field, *state.Entry) error

// tryEach goes through the objects until the password is kept.
func (m mover) tryEach(ctx context.Context, try attempt, p funcs.Generated, dependent []*field, entries []*state.Entry) error {
	places := list.Filter(dependent, func(f *field) bool {
		return !m.isKept(p) && f.mayHoldPassword() && passwords.Contains(f.Rendered, p.Text)
	})
	for _, entry := range entries {
		if m.isKept(p) {
			break
		}
		for _, f := range places {
			if err := try(ctx, p, f, entry); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m mover) isKept(p funcs.Generated) bool {
	_, found := m.kept[p.ID]
	return found
}

// take keeps what the same call generated for an object, if nothing else could have made that call.
func (m mover) take(ctx context.Context, p funcs.Generated, f *field, entry *state.Entry) error {
	r := m.renderer
	all := passwordsOf(r.first)
	isRepeated := slices.ContainsFunc(all, func(other funcs.Generated) bool {
		return other.ID != p.ID && other.Site == p.Site && other.Item == p.Item
	})
	path, text, err := m.find(ctx, entry, func(record recorded, g state.Generated) bool {
		return !isRepeated && g.Site == record.digest(p.Site) && (g.Item == "" && p.Item == "" || record.isFor(g, p, all))
	})
	inSameList := r.isObjectOf(f, entry) && fields.WithoutPositions(path) == fields.WithoutPositions(f.path)
	if text != "" && (p.Item != "" || inSameList || r.sitesAreSame() && !p.InHelper) {
		m.kept[p.ID], r.recordedPasswords[p.ID] = text, text
	}
	return err
}

// sitesAreSame reports whether the recorded places in the templates are those of this chart.
func (r *renderer) sitesAreSame() bool {
	return r.in.SameChart || r.inferred != nil && r.in.Earlier == nil
}

// refuseDropped fails if the object, which is the field's own or leaves the release, has a password that may be the field's.
func (m mover) refuseDropped(ctx context.Context, p funcs.Generated, f *field, entry *state.Entry) error {
	r := m.renderer
	leaves := !entry.Hook && !r.declares(r.first, entry.Key)
	if r.in.SameInputs || len(r.first.missing) > 0 || !leaves && !r.isObjectOf(f, entry) {
		return nil
	}
	path, _, err := m.find(ctx, entry, func(record recorded, g state.Generated) bool {
		mayBeSameCall := !r.sitesAreSame() || p.InHelper && g.Site == record.digest(p.Site)
		return g.Item == "" && p.Item == "" && mayBeSameCall || record.isFor(g, p, passwordsOf(r.first))
	})
	if leaves && entry.Is(object.Secret) && len(r.recordedIn(entry.Key).passwords().Lengths) == 0 {
		path, err = m.findSameKey(ctx, p, f, entry)
	}
	if path == "" {
		return err
	}
	return r.refusal(f, fmt.Sprintf("would get a new generated password, while the one in %s of %s goes. If they differ, apply the removal first. Otherwise", path, entry.Key))
}

// findSameKey is for a Secret whose passwords are not recorded: Helm made it, or the chart reads them back by itself.
func (m mover) findSameKey(ctx context.Context, p funcs.Generated, f *field, entry *state.Entry) (path string, err error) {
	isForAnother := slices.ContainsFunc(p.Names, func(name string) bool {
		return strings.Contains(f.object.ID.Name, name) && !strings.Contains(entry.Name, name)
	})
	if !f.inSecret() || f.Live != "" || isForAnother {
		return "", nil
	}
	leaves, err := m.liveLeaves(ctx, entry)
	if leaves[f.path] == nil {
		return "", err
	}
	return f.path, nil
}

// find returns one of the chosen recorded passwords that the live object still has, and that is not kept yet.
func (m mover) find(ctx context.Context, entry *state.Entry, choose func(recorded, state.Generated) bool) (path, text string, err error) {
	record := m.renderer.recordedIn(entry.Key)
	taken := list.Map(slices.Collect(maps.Values(m.kept)), record.digest)
	record.generated = list.Filter(record.generated, func(g state.Generated) bool {
		return g.Length > 0 && !slices.Contains(taken, g.Digest) && choose(record, g)
	})
	if len(record.generated) == 0 {
		return "", "", nil
	}
	leaves, err := m.liveLeaves(ctx, entry)
	if err != nil {
		return "", "", err
	}
	dropped := record.passwords()
	dropped.Has = func(text string) bool { return record.has(text) && !m.readsBack(entry, text) }
	for _, path := range slices.Sorted(maps.Keys(leaves)) {
		if value, _ := leaves[path].(string); !strings.Contains(path, "metadata.") {
			if text := passwords.Recorded(value, dropped); text != "" {
				return path, text, nil
			}
		}
	}
	return "", "", nil
}

func (m mover) liveLeaves(ctx context.Context, entry *state.Entry) (map[string]any, error) {
	live, err := m.renderer.liveBody(ctx, entry.GroupKind().WithVersion(entry.Version), entry.Key)
	if err != nil {
		return nil, ReadError{err}
	}
	return fields.Leaves(live), nil
}

// readsBack reports whether the chart keeps a password by itself, through a lookup.
func (m mover) readsBack(entry *state.Entry, text string) bool {
	first := m.renderer.first
	return first.found[entry.Key] && slices.ContainsFunc(first.objects, func(o *model.DesiredObject) bool {
		return (o.ID.Is(object.Secret) || o.ID.Name == entry.Name) && passwords.Contains(fmt.Sprint(o.Body.Content()), text)
	})
}

func (r *renderer) isObjectOf(f *field, entry *state.Entry) bool {
	return slices.Contains(r.keysOf(f.object), entry.Key)
}
