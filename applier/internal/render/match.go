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
	generated, byID := passwordsOf(r.first), map[string]funcs.Generated{}
	for _, value := range generated {
		p := passwords.Password{ID: value.ID, Text: value.Text}
		all, byID[p.ID] = append(all, p), value
		// Outside a Secret, text that is also in a name refers to that object.
		if !slices.ContainsFunc(r.first.objects, func(o *model.DesiredObject) bool { return strings.Contains(o.ID.Name, p.Text) }) {
			unnamed = append(unnamed, p)
		}
	}
	// With other values, the items of a loop may have moved up.
	itemsMayShift := r.in.Baseline != nil && r.in.Baseline.Render != nil && !r.in.SameValues && !r.in.SameInputs
	for _, f := range list.Filter(dependent, func(f *field) bool { return f.Live != "" && f.mayHoldPassword() }) {
		wanted := unnamed
		if f.inSecret() {
			wanted = all
		}
		for _, m := range passwords.Find(f.Field, wanted, f.record.passwords()) {
			if itemsMayShift && f.hasOnlyPosition(byID[m.ID]) {
				continue
			}
			if found := (liveMatch{m, f}); found.belongsTo(byID[m.ID], generated) {
				matches = append(matches, found)
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b liveMatch) int { return cmp.Compare(a.rank(), b.rank()) })
	matches = list.Filter(matches, func(m liveMatch) bool { return !slices.ContainsFunc(matches, m.isReplacedBy) })
	return list.Filter(matches, func(m liveMatch) bool { return !slices.ContainsFunc(matches, m.isStaleBeside) })
}

// belongsTo reports whether the text is the password of p's item of a loop, and not of another that stood in its place.
func (m liveMatch) belongsTo(p funcs.Generated, all []funcs.Generated) bool {
	f, digest := m.field, m.field.record.digest(m.Text)
	owners := list.Filter(f.record.generated, func(g state.Generated) bool { return g.Item != "" && g.Digest == digest })
	switch {
	case p.Item != "" && len(owners) > 0:
		return slices.ContainsFunc(owners, func(g state.Generated) bool { return f.record.isFor(g, p, all) })
	case m.Whole:
		return !f.shifted || f.record.has(m.Text)
	}
	return !f.namesAnew(p)
}

// hasOnlyPosition reports whether nothing says which item a live text is for: no record, and no name in the field, its path or its object.
func (f *field) hasOnlyPosition(p funcs.Generated) bool {
	place := strings.ToLower(f.object.ID.Name + " " + f.path)
	isNamed := func(name string) bool {
		return strings.Contains(place, strings.ToLower(name)) || passwords.HasWord(f.Rendered, name)
	}
	return f.inSecret() && p.Item != "" && len(f.record.generated) == 0 && !slices.ContainsFunc(p.Names, isNamed)
}

// namesAnew reports whether the field names a password's item, and its live value does not.
func (f *field) namesAnew(p funcs.Generated) bool {
	shown := list.Filter(p.Names, func(name string) bool { return passwords.HasWord(f.Rendered, name) })
	return len(shown) > 0 && !slices.ContainsFunc(shown, func(name string) bool { return passwords.HasWord(f.Live, name) })
}

// rank puts a Secret before any other object, and a whole value before a part of one.
func (m liveMatch) rank() (n int) {
	if !m.field.inSecret() {
		n += 2
	}
	if !m.Whole {
		n++
	}
	return n
}

// isReplacedBy reports whether a run that did not finish was about to replace the text by one that it wrote elsewhere.
func (m liveMatch) isReplacedBy(other liveMatch) bool {
	own := m.field.record.index(m.Text)
	return other.ID == m.ID && own >= 0 && m.field.record.index(other.Text) > own
}

// isStaleBeside reports whether the text is what a hook was last sent with, and another object has had a different one since.
// A hook stays in the cluster while the chart does not render it, and so can miss a rotation.
func (m liveMatch) isStaleBeside(other liveMatch) bool {
	return other.ID == m.ID && other.Text != m.Text && m.field.object.Hook != nil && other.field.object.Hook == nil && m.field.record.has(m.Text)
}
