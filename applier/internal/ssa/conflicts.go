package ssa

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// conflict is a live field that excludes a sent one, with the two maps that hold them. For a port, they are the two entries.
type conflict struct {
	path       fieldpath.Path
	sent, live map[string]any
}

// mergedByName has the lists whose entries the server pairs by name.
var mergedByName = []string{"containers", "initContainers", "env", "volumes"}

func conflicts(holder string, path fieldpath.Path, sent, live map[string]any) (found []conflict) {
	child := func(elements ...fieldpath.PathElement) fieldpath.Path { return slices.Concat(path, elements) }
	for _, name := range fields.Excluded(holder, sent, live) {
		found = append(found, conflict{child(fieldpath.FieldNameElement(name)), sent, live})
	}
	for name := range sent {
		field := fieldpath.FieldNameElement(name)
		if a, b := object.Field[map[string]any](sent, name), object.Field[map[string]any](live, name); a != nil && b != nil {
			found = append(found, conflicts(name, child(field), a, b)...)
		}
		if name == "ports" && (holder == "spec" || holder == "containers" || holder == "initContainers") {
			found = append(found, portConflicts(child(field), object.Items(sent, name), object.Items(live, name))...)
		}
		if !slices.Contains(mergedByName, name) {
			continue
		}
		for _, a := range object.Items(sent, name) {
			for _, b := range object.Items(live, name) {
				if id := object.Field[string](a, "name"); id == b["name"] {
					found = append(found, conflicts(name, child(field, fieldpath.KeyElementByFields("name", id)), a, b)...)
				}
			}
		}
	}
	return found
}

// foreignConflicts lists the conflicts that an apply would not settle, since the live field is not Alchemy's alone.
func (o Object) foreignConflicts(sent map[string]any, live *kube.Object) []conflict {
	if _, builtin := object.BuiltinScope(o.key().GroupKind()); !builtin || o.key().Is(object.CRD) {
		return nil
	}
	return list.Filter(conflicts("", nil, sent, live.Object), func(c conflict) bool {
		owners := list.Filter(managers.Of(live), func(s *managers.Share) bool { return s.Touches(c.path) })
		return o.Reclaimed != nil || len(owners) != 1 || !owners[0].IsOurs()
	})
}
