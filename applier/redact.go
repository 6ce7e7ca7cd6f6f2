package applier

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/secret/mask"
)

// redactor shows one object's values with no secret in them, old or new.
type redactor struct {
	masker *mask.Masker
	secret mask.Fields
}

func (d describer) redactor(o *model.ObjectChange) redactor {
	earlier := o.OthersMasked
	if o.Entry != nil {
		earlier = list.Union(earlier, o.Entry.Masked)
	}
	var live map[string]any
	if o.Live != nil {
		live = o.Live.Object
	}
	return redactor{d.masker, mask.FieldsOf(o.Body.Content(), live, o.Body.SecretFields(), earlier)}
}

func (d describer) fieldChanges(o *model.ObjectChange) (changes []FieldChange) {
	if len(o.Differences) == 0 {
		return nil
	}
	r, others := d.redactor(o), managers.OthersOf(o.Live)
	for _, change := range o.Differences {
		shown := FieldChange{Path: change.Path, Before: r.show(r.secret.Live(change.Path, change.Before)), After: r.after(change.Path, change.After)}
		// The changes within a map or a list whose keys are secret show as one.
		if path := r.secret.Path(change.Path); path != change.Path {
			shown = FieldChange{Path: path, Before: r.show(mask.Hidden), After: r.show(mask.Hidden)}
		}
		// Alchemy's other managers are those of an undo and of a handover. An ignored one owns all of an atomic list, but keeps its part.
		if manager := others.At(change.Path); !strings.HasPrefix(manager, kube.FieldManager) && !o.Ignore.HasManager(manager) {
			shown.Manager = manager
		}
		if len(changes) == 0 || changes[len(changes)-1].Path != shown.Path {
			changes = append(changes, shown)
		}
	}
	return changes
}

func (r redactor) paths(paths []string) []string {
	return slices.Compact(list.Map(paths, r.secret.Path))
}

func (r redactor) after(path string, value any) json.RawMessage {
	return r.show(r.secret.Wanted(path, value))
}

// show also searches the value, since the server or someone else may have copied a secret into it.
func (r redactor) show(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	shown := fields.MapValues(value, func(leaf any) any {
		if text, isText := leaf.(string); isText {
			return r.masker.Text(strings.ReplaceAll(text, model.Placeholder, "(known after apply)"))
		}
		if text := fmt.Sprint(leaf); r.masker.Text(text) != text {
			return mask.Hidden
		}
		return leaf
	})
	encoded, _ := json.Marshal(shown) // it came from JSON
	return encoded
}
