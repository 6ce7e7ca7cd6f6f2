package render

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/passwords"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart/funcs"
	"github.com/alchemy/alchemy/internal/state"
)

// liveBody is nil for an object that does not exist, or is being deleted.
func (r *renderer) liveBody(ctx context.Context, kind kubeschema.GroupVersionKind, key object.Key) (map[string]any, error) {
	found, err := r.in.Cluster.Lookup(ctx, kind, cmp.Or(key.Namespace, r.in.Spec.Namespace), key.Name)
	if len(found) == 0 || object.Field[string](found[0].Body, "metadata", "deletionTimestamp") != "" {
		return nil, err
	}
	return found[0].Body, nil
}

// readLive gives the fields their live values. It reads nothing unless one of them may hold a password.
func (r *renderer) readLive(ctx context.Context, dependent []*field) error {
	if !slices.ContainsFunc(dependent, (*field).mayHoldPassword) {
		return nil
	}
	byObject := list.GroupBy(dependent, func(f *field) *model.DesiredObject { return f.object })
	return parallel.Each(slices.Collect(maps.Keys(byObject)), func(o *model.DesiredObject) error {
		live, err := r.liveBody(ctx, o.Kind(), o.ID.Key)
		if err != nil {
			return ReadError{o.Wrap(err)}
		} else if live == nil {
			return nil
		}
		leaves, record, fixed := fields.Leaves(live), r.recordedIn(object.KeyOf(live)), fields.Leaves(o.Body.Content())
		for _, f := range byObject[o] {
			delete(fixed, f.path)
		}
		for _, f := range byObject[o] {
			f.Live, _ = leaves[f.path].(string)
			f.record, f.Reshaped, f.shifted = record, !record.has(f.template()), isShifted(f.path, fixed, leaves)
		}
		return nil
	})
}

// isShifted reports whether the path is in a list with no names, whose entries may no longer be where they were.
func isShifted(path string, fixed, live map[string]any) bool {
	outermost, _, isPositional := strings.Cut(fields.WithoutPositions(path), "[*]")
	return isPositional && slices.ContainsFunc(slices.Collect(maps.Keys(fixed)), func(other string) bool {
		return fields.Under(other, outermost) && live[other] != nil && live[other] != fixed[other]
	})
}

// liveMatch is a password's text in one live field.
type liveMatch struct {
	passwords.Match
	field *field
}

// match finds the passwords' live texts where the chart renders them, the most reliable first.
func (r *renderer) match(dependent []*field) (matches []liveMatch) {
	var all, unnamed []passwords.Password
	items := map[string]string{}
	for _, value := range passwordsOf(r.first) {
		p := passwords.Password{ID: value.ID, Text: value.Text}
		all, items[p.ID] = append(all, p), value.Item
		// Outside a Secret, text that is also in a name refers to that object.
		if !slices.ContainsFunc(r.first.objects, func(o *model.DesiredObject) bool { return strings.Contains(o.ID.Name, p.Text) }) {
			unnamed = append(unnamed, p)
		}
	}
	for _, f := range list.Filter(dependent, func(f *field) bool { return f.Live != "" && f.mayHoldPassword() }) {
		wanted := unnamed
		if f.inSecret() {
			wanted = all
		}
		for _, m := range passwords.Find(f.Field, wanted, f.record.passwords()) {
			if found := (liveMatch{m, f}); found.belongsTo(items[m.ID]) {
				matches = append(matches, found)
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b liveMatch) int { return cmp.Compare(a.rank(), b.rank()) })
	return list.Filter(matches, func(m liveMatch) bool { return !slices.ContainsFunc(matches, m.isReplacedBy) })
}

// belongsTo reports whether the text is the password of that item of a loop, and not of another that stood in its place.
func (m liveMatch) belongsTo(item string) bool {
	f := m.field
	switch owners := f.record.itemsOf(m.Text); {
	case m.Whole && fields.WithoutPositions(f.path) == f.path:
		return true // its key says whose it is
	case item != "" && len(owners) > 0:
		return slices.Contains(owners, f.record.digest(item))
	case m.Whole && f.shifted:
		return f.record.has(m.Text)
	}
	return !slices.ContainsFunc(strings.Fields(item), f.Adds)
}

// rank puts a Secret before any other object, and a whole value before a part of one. Another kind of hook may have run long ago.
func (m liveMatch) rank() (n int) {
	for _, worse := range []bool{!m.field.inSecret(), !m.field.inSecret() && m.field.object.Hook != nil, !m.Whole} {
		if n *= 2; worse {
			n++
		}
	}
	return n
}

// isReplacedBy reports whether a run that did not finish was about to replace the text by one that it wrote elsewhere.
func (m liveMatch) isReplacedBy(other liveMatch) bool {
	own := m.field.record.index(m.Text)
	return other.ID == m.ID && own >= 0 && m.field.record.index(other.Text) > own
}

// findMoved adds to kept the passwords that are no longer where the chart renders them, as after a key or a Secret was renamed.
// The state says which object has each.
func (r *renderer) findMoved(ctx context.Context, kept map[string]string) error {
	all := passwordsOf(r.first)
	for _, p := range all {
		// Only their order tells such calls apart, and one of them may have gone.
		isAmbiguous := slices.ContainsFunc(all, func(other funcs.Generated) bool {
			return other.ID != p.ID && other.Site == p.Site && other.Item == p.Item
		})
		if _, isKept := kept[p.ID]; isKept || isAmbiguous {
			continue
		}
		for _, entry := range r.in.Entries {
			text, err := r.findIn(ctx, entry, p)
			if err != nil {
				return ReadError{err}
			}
			if text != "" && !slices.Contains(slices.Collect(maps.Values(kept)), text) {
				kept[p.ID], r.recordedPasswords[p.ID] = text, text
				break
			}
		}
	}
	return nil
}

// findIn returns the text that the same call generated for an object, if the live object still has it.
func (r *renderer) findIn(ctx context.Context, entry *state.Entry, p funcs.Generated) (string, error) {
	record := r.recordedIn(entry.Key)
	record.generated = list.Filter(record.generated, func(g state.Generated) bool { return g.Call == record.digest(p.ID) })
	if len(record.generated) == 0 {
		return "", nil
	}
	live, err := r.liveBody(ctx, entry.GroupKind().WithVersion(entry.Version), entry.Key)
	for path, leaf := range fields.Leaves(live) {
		if text, _ := leaf.(string); !strings.Contains(path, "metadata.") {
			if found := passwords.Recorded(text, record.passwords()); found != "" {
				return found, nil
			}
		}
	}
	return "", err
}
