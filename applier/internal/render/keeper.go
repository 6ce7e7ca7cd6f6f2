package render

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/passwords"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/source/chart/funcs"
	"github.com/alchemy/alchemy/internal/state"
)

// keeper deals with the passwords that could not be given back to the chart's templates.
type keeper struct {
	renderer *renderer
	out      *output
	// sameInputs means that nothing but generated values can have changed in any field.
	sameInputs bool
}

// keepRest keeps the live value of each field whose password is not visible in it, such as a hash, or else refuses the render.
func (k keeper) keepRest(ctx context.Context, dependent []*field, matches []liveMatch, kept map[string]string) error {
	for _, m := range matches {
		switch {
		case m.Whole && m.field.inSecret():
			k.keepLive(m.field) // even if someone has set it apart from another key with the same password
		case m.field.inSecret() && kept[m.ID] == m.Text && !passwords.Contains(k.text(m.field), m.Raw):
			if !k.isUnchanged(m.field) {
				return k.refuse(m.field)
			}
			k.keepLive(m.field)
		}
	}
	// With no record, nothing says where a password in a list that has shifted is now.
	isUntraced := func(f *field) bool {
		return f.shifted && len(f.record.generated) == 0 && f.mayHoldPassword() && !k.sameInputs
	}
	overwrites := func(f *field) bool { return f.inSecret() && f.Live != "" && k.text(f) != f.Live || isUntraced(f) }
	isKept := func(id string) bool { _, found := kept[id]; return found }
	if !slices.ContainsFunc(dependent, overwrites) {
		return nil
	}
	if unkept, err := k.dependingOn(ctx, dependent, isKept); err != nil || !slices.ContainsFunc(unkept, overwrites) {
		return err
	}
	for _, p := range list.Filter(passwordsOf(k.renderer.first), func(p funcs.Generated) bool { return !isKept(p.ID) }) {
		users, err := k.dependingOn(ctx, dependent, func(id string) bool { return id != p.ID })
		if err != nil {
			return err
		}
		i := slices.IndexFunc(users, func(f *field) bool { return isUntraced(f) || overwrites(f) && !k.gainsPassword(f, p, kept) })
		if i < 0 {
			continue
		}
		// The password is lost, so all that was made from it must stay as it is.
		for _, f := range users {
			if k.isUnchanged(f) {
				k.keepLive(f)
			} else if !strings.Contains(f.path, "metadata.") && len(k.renderer.first.missing) == 0 {
				return k.refuse(users[i])
			}
		}
	}
	return nil
}

// dependingOn picks the fields that depend on a password which is not fixed.
func (k keeper) dependingOn(ctx context.Context, dependent []*field, fixed func(id string) bool) ([]*field, error) {
	found, err := k.renderer.passwordFields(ctx, fixed)
	return list.Filter(dependent, func(f *field) bool {
		return slices.ContainsFunc(found, func(other *field) bool { return other.index == f.index && other.path == f.path })
	}), err
}

// gainsPassword reports whether a password is new to a field that exists, so that generating it loses nothing.
func (k keeper) gainsPassword(f *field, p funcs.Generated, kept map[string]string) bool {
	return !k.isUnchanged(f) && !f.record.has(p.ID) &&
		(k.isForNewItem(f, p, kept) || passwords.Contains(f.Rendered, p.Text) && !passwords.Loses(f.Live, k.text(f), len(p.Text), f.record.passwords()))
}

// isForNewItem reports whether a password is for an item that has joined a loop. Another may have left it, with its own password.
// That is no guess only if some item has stayed: otherwise all may just have been renamed.
func (k keeper) isForNewItem(f *field, p funcs.Generated, kept map[string]string) bool {
	all := passwordsOf(k.renderer.first)
	wasRecorded := slices.ContainsFunc(f.record.generated, func(g state.Generated) bool { return f.record.isFor(g, p, all) })
	isNew := !wasRecorded && (len(f.record.generated) > 0 || f.namesAnew(p))
	return p.Item != "" && isNew && slices.ContainsFunc(all, func(other funcs.Generated) bool {
		return other.Site == p.Site && kept[other.ID] != ""
	})
}

func (k keeper) isUnchanged(f *field) bool {
	return f.Live != "" && (k.sameInputs || !f.Reshaped)
}

func (k keeper) text(f *field) string {
	text, _ := fields.Leaves(contentOf(counterpart(k.renderer.first.objects, f.index, k.out.objects)))[f.path].(string)
	return text
}

func (k keeper) keepLive(f *field) {
	if o := counterpart(k.renderer.first.objects, f.index, k.out.objects); o != nil {
		o.Body = o.Body.WithContent(fields.MapLeaves("", o.Body.Content(), func(path string, leaf any) any {
			if path == f.path {
				return f.Live
			}
			return leaf
		}).(map[string]any))
	}
}

func (k keeper) refuse(f *field) error {
	return k.renderer.refusal(f, "holds a generated password that cannot be preserved through this change:")
}

// refusal adds the ways forward to the reason why a password cannot be kept.
func (r *renderer) refusal(f *field, reason string) error {
	ways := "set it in the chart's values, or generate the chart's passwords anew with --rotate " + r.in.Spec.ID
	if r.in.Release.Event == model.OnRollback {
		ways += ". A rollback can do neither, so apply that revision's files"
	}
	return fmt.Errorf("%s: %s %s %s", f.object.ID.Key, f.path, reason, ways)
}
