package applier

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/mask"
	"github.com/alchemy/alchemy/internal/object"
)

// redactor shows one object's values with no secret in them, old or new.
type redactor struct {
	masker   *mask.Masker
	isSecret bool
	// marked has the fields that depend on a secret now. everMarked adds those that did when the
	// object was last applied, and ignores positions, since someone may have inserted an entry in a list.
	marked, everMarked map[string]bool
}

var position = regexp.MustCompile(`\[\d+\]`)

func (d describer) redactor(o *model.ObjectChange) redactor {
	r := redactor{masker: d.masker, isSecret: o.ID.Is(object.Secret), marked: map[string]bool{}, everMarked: map[string]bool{}}
	paths := o.Body.SecretFields()
	for _, path := range paths {
		r.marked[path] = true
	}
	if o.Claim != nil {
		paths = slices.Concat(paths, o.Claim.Masked)
	}
	for _, path := range paths {
		r.everMarked[position.ReplaceAllString(path, "[]")] = true
	}
	return r
}

func (d describer) fieldChanges(o *model.ObjectChange) []FieldChange {
	r := d.redactor(o)
	return list.Map(o.Differences, func(change fields.Difference) FieldChange {
		return FieldChange{Path: change.Path, Before: r.before(change.Path, change.Before), After: r.after(change.Path, change.After)}
	})
}

func (r redactor) before(path string, value any) json.RawMessage {
	return r.show(path, value, func(path, _ string) bool { return r.everMarked[position.ReplaceAllString(path, "[]")] })
}

// after shows the text around a secret where the masker can tell the two apart.
func (r redactor) after(path string, value any) json.RawMessage {
	return r.show(path, value, func(path, text string) bool {
		return r.marked[path] && !strings.Contains(text, model.StandIn) && r.masker.Text(text) == text
	})
}

func (r redactor) show(path string, value any, hide func(path, text string) bool) json.RawMessage {
	if value == nil {
		return nil
	}
	shown := fields.MapLeaves(path, value, func(path string, leaf any) any {
		text := fmt.Sprint(leaf)
		_, isText := leaf.(string)
		switch {
		case hide(path, text), r.isSecret && (fields.Under(path, "data") || fields.Under(path, "stringData")):
			return mask.Hidden
		case isText:
			return strings.ReplaceAll(r.masker.Text(text), model.StandIn, "(known after apply)")
		case r.masker.Text(text) != text: // a template that does not quote a secret may make a number of it
			return mask.Hidden
		}
		return leaf
	})
	encoded, _ := json.Marshal(shown) // it came from JSON
	return encoded
}
