package render

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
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
	r := m.renderer
	places := func(p funcs.Generated) []*field {
		_, isKept := m.kept[p.ID]
		return list.Filter(dependent, func(f *field) bool { return !isKept && f.mayHoldPassword() && passwords.Contains(f.Rendered, p.Text) })
	}
	if slices.ContainsFunc(passwordsOf(r.first), func(p funcs.Generated) bool { return len(places(p)) > 0 }) {
		if err := m.takeFromHelm(ctx); err != nil {
			return err
		}
	}
	for _, try := range []func(context.Context, funcs.Generated, *field, *state.Entry) error{m.take, m.refuseDropped} {
		for _, p := range passwordsOf(r.first) {
			for _, entry := range r.earlierObjects() {
				for _, f := range places(p) {
					if err := try(ctx, p, f, entry); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

// takeFromHelm looks for the passwords of a release that Helm installed where Helm's values put them.
func (m mover) takeFromHelm(ctx context.Context) error {
	earlier := *m.renderer
	if earlier.in.Baseline == nil || earlier.in.Baseline.Helm == nil {
		return nil
	}
	helm, spec := earlier.in.Baseline.Helm, *earlier.in.Spec
	spec.Chart = new(*spec.Chart)
	spec.Chart.Values, spec.Chart.LateValues, earlier.in.Spec = helm.Values, nil, &spec
	first, err := earlier.run(ctx, earlier.base)
	if earlier.first = first; err != nil {
		return context.Cause(ctx) // a later chart need not accept those values
	}
	dependent, err := earlier.passwordFields(ctx, nil)
	if err == nil {
		err = earlier.readLive(ctx, dependent)
	}
	now := list.GroupBy(passwordsOf(m.renderer.first), func(p funcs.Generated) string { return p.ID })
	for _, found := range earlier.match(dependent) {
		earlier.in.Masker.AddLikely(found.Text)
		isTaken := m.kept[found.ID] != "" || slices.Contains(slices.Collect(maps.Values(m.kept)), found.Text)
		if same := now[found.ID]; same != nil && !same[0].InHelper && !isTaken && earlier.hasVersionOf(helm) {
			m.kept[found.ID] = found.Text
		}
	}
	return err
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
	if text != "" && (p.Item != "" || inSameList || m.siteIsItsOwn(p)) {
		m.kept[p.ID], r.recordedPasswords[p.ID] = text, text
	}
	return err
}

// siteIsItsOwn reports whether the place in the templates surely stands for the same password as at the last apply.
func (m mover) siteIsItsOwn(p funcs.Generated) bool { return m.renderer.in.SameChart && !p.InHelper }

// refuseDropped fails if the object, which is the field's own or leaves the release, has a password that may be the field's.
func (m mover) refuseDropped(ctx context.Context, p funcs.Generated, f *field, entry *state.Entry) error {
	r := m.renderer
	leaves := !entry.Hook && !r.declares(r.first, entry.Key)
	if r.in.SameInputs || len(r.first.missing) > 0 || !leaves && !r.isObjectOf(f, entry) {
		return nil
	}
	path, _, err := m.find(ctx, entry, func(record recorded, g state.Generated) bool {
		return g.Item == "" && p.Item == "" && !m.siteIsItsOwn(p) || record.isFor(g, p, passwordsOf(r.first))
	})
	if leaves && entry.Is(object.Secret) && len(r.recordedIn(entry.Key).passwords().Lengths) == 0 {
		path, err = m.findSameKey(ctx, p, f, entry)
	}
	if path == "" {
		return err
	}
	return fmt.Errorf("%s: %s would get a new generated password, while %s of %s goes. If they are the same, set it in the chart's values. "+
		"If not, apply the removal first, or generate all of the chart's passwords anew with --rotate %s", f.object.ID.Key, f.path, path, entry.Key, r.in.Spec.ID)
}

// findSameKey is for a Secret whose passwords are not recorded: Helm made it, or the chart reads them back by itself.
func (m mover) findSameKey(ctx context.Context, p funcs.Generated, f *field, entry *state.Entry) (path string, err error) {
	isForAnother := slices.ContainsFunc(p.Names, func(name string) bool {
		return strings.Contains(f.object.ID.Name, name) && !strings.Contains(entry.Name, name)
	})
	if !f.inSecret() || f.Live != "" || isForAnother {
		return "", nil
	}
	live, err := m.renderer.liveBody(ctx, entry.GroupKind().WithVersion(entry.Version), entry.Key)
	if fields.Leaves(live)[f.path] == nil {
		return "", asReadError(err)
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
	live, err := m.renderer.liveBody(ctx, entry.GroupKind().WithVersion(entry.Version), entry.Key)
	leaves := fields.Leaves(live)
	for _, path := range slices.Sorted(maps.Keys(leaves)) {
		if value, _ := leaves[path].(string); !strings.Contains(path, "metadata.") {
			if text := passwords.Recorded(value, record.passwords()); text != "" {
				return path, text, nil
			}
		}
	}
	return "", "", asReadError(err)
}

func (r *renderer) isObjectOf(f *field, entry *state.Entry) bool {
	return slices.Contains(r.keysOf(f.object), entry.Key)
}

func asReadError(err error) error {
	if err == nil {
		return nil
	}
	return ReadError{err}
}
