package applier

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/mask"
	"github.com/alchemy/alchemy/internal/object"
)

// fieldChanges are the item's differences, with no secret in them, old or new.
func (r *run) fieldChanges(i *item) []FieldChange {
	if len(i.differences) == 0 {
		return nil
	}
	// The masker knows today's secrets. What stood in their place before is hidden by its path.
	secretPaths := r.secretPaths(i)
	if i.claim != nil {
		secretPaths = append(secretPaths, i.claim.Masked...)
	}
	changes := make([]FieldChange, len(i.differences))
	for n, d := range i.differences {
		changes[n] = FieldChange{Path: d.Path, Before: r.redact(i, d.Path, d.Before, secretPaths), After: r.redact(i, d.Path, d.After, nil)}
	}
	return changes
}

func (r *run) redact(i *item, path string, value any, secretPaths []string) json.RawMessage {
	if value == nil {
		return nil
	}
	shown := fields.MapLeaves(path, value, func(path string, leaf any) any {
		if (i.Is(object.Secret) && (fields.Under(path, "data") || fields.Under(path, "stringData"))) || slices.Contains(secretPaths, path) {
			return mask.Hidden
		}
		if text, ok := leaf.(string); ok {
			return strings.ReplaceAll(r.masker.Text(text), placeholder, "(known after apply)")
		}
		if r.holdsSecret(leaf) {
			return mask.Hidden
		}
		return leaf
	})
	encoded, _ := json.Marshal(shown) // it came from JSON
	return encoded
}

// secretPaths lists the fields that hold a secret, outside a Secret.
func (r *run) secretPaths(i *item) []string {
	if i.Is(object.Secret) || (len(i.step.secrets) == 0 && i.step.Chart == nil) {
		return nil
	}
	var paths []string
	for path, leaf := range fields.Leaves(i.Body) {
		if r.holdsSecret(leaf) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// holdsSecret goes by a value's spelling, since a template that does not quote a secret may make a number of it.
func (r *run) holdsSecret(leaf any) bool {
	text := fmt.Sprint(leaf)
	return r.masker.Text(text) != text
}
