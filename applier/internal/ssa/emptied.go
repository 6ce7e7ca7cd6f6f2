package ssa

import (
	"context"
	"errors"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/managers"
	"github.com/alchemy/alchemy/internal/object"
)

// emptied finds the maps and lists of a custom resource from which an apply of the body would take every entry.
// The server would leave a null in place of each, and then refuse that or store it.
func (o Object) emptied(body map[string]any, live *kube.Object) (paths []fieldpath.Path) {
	if _, builtin := object.BuiltinScope(o.key().GroupKind()); builtin {
		return nil
	}
	all := managers.Of(live)
	var visit func(holder fieldpath.Path, owned *fieldpath.Set)
	visit = func(holder fieldpath.Path, owned *fieldpath.Set) {
		for element := range owned.Children.All() {
			path := append(slices.Clone(holder), element)
			sent, _ := fields.Follow(body, path)
			now, _ := fields.Follow(live.Object, path)
			if entries := entriesLost(sent, now); entries == 0 {
				visit(path, owned.WithPrefix(element))
			} else if element.FieldName != nil && entries == entriesOnlyOurs(all, path) {
				paths = append(paths, path)
			}
		}
	}
	visit(nil, all.Ours(apiVersionOf(body)).Fields.RecursiveDifference(fieldpath.NewSet(fieldpath.MakePathOrDie("metadata"))))
	return paths
}

// entriesLost is the size of a live map or list if the sent one is empty, and otherwise 0. A null may be dropped, so it is no entry.
func entriesLost(sent, live any) int {
	switch sent := sent.(type) {
	case []any:
		if live, _ := live.([]any); len(sent) == 0 {
			return len(live)
		}
	case map[string]any:
		for _, value := range sent {
			if value != nil {
				return 0
			}
		}
		live, _ := live.(map[string]any)
		for name, value := range live {
			if _, stays := sent[name]; value != nil || !stays {
				return len(live)
			}
		}
	}
	return 0
}

// entriesOnlyOurs counts Alchemy's entries in a map or a list. It is 0 if another manager has a share in any.
func entriesOnlyOurs(all managers.Shares, path fieldpath.Path) int {
	var entries fieldpath.PathElementSet
	for _, s := range all {
		inside := s.Fields
		for _, element := range path {
			inside = inside.WithPrefix(element)
		}
		if !s.IsOurs() && !inside.Empty() {
			return 0
		}
		inside.Members.Iterate(entries.Insert)
		inside.Children.Iterate(entries.Insert)
	}
	return entries.Size()
}

// setEach gives each of the paths in a body the value that it has in source, changed by as.
func setEach(body, source map[string]any, paths []fieldpath.Path, as func(any) any) {
	for _, path := range paths {
		value, _ := fields.Follow(source, path)
		found, _ := fields.Follow(body, path[:len(path)-1])
		if holder, ok := found.(map[string]any); ok && value != nil {
			holder[*path[len(path)-1].FieldName] = as(value)
		}
	}
}

func emptyOf(value any) any {
	if _, isList := value.([]any); isList {
		return []any{}
	}
	return map[string]any{}
}

// emptiedNote tells the user of the write that Empty makes.
func emptiedNote(body map[string]any, paths []fieldpath.Path) string {
	if len(paths) == 0 {
		return ""
	}
	names := list.Map(paths, func(path fieldpath.Path) string { _, spelt := fields.Follow(body, path); return spelt })
	return "a write of its own first empties " + strings.Join(names, ", ")
}

// Empty takes the entries from the maps and lists that the body leaves empty, since an apply cannot.
// before is called ahead of the write, if one is needed.
func (o Object) Empty(ctx context.Context, final model.FinalBody, live *kube.Object, before func()) error {
	body := final.Content()
	if len(o.emptied(body, live)) == 0 {
		return nil
	}
	return retry.RetryOnConflict(contended, func() error {
		live, err := o.Client.Get(ctx, o.Ref, kube.Whole)
		if live == nil {
			return err
		}
		next := live.DeepCopy()
		setEach(next.Object, body, o.emptied(body, live), emptyOf)
		// The patch then holds the version, so that it is refused if another writer came between.
		live.SetResourceVersion("")
		patch, err := mergePatch(live, next)
		if err == nil {
			before()
			_, err = o.Client.Patch(ctx, o.Ref, patch)
		}
		return err
	})
}

func mergePatch(from, to *kube.Object) (patch map[string]any, err error) {
	before, beforeErr := from.MarshalJSON()
	after, afterErr := to.MarshalJSON()
	text, err := jsonpatch.CreateMergePatch(before, after)
	if err = errors.Join(beforeErr, afterErr, err); err == nil {
		err = json.Unmarshal(text, &patch)
	}
	return patch, err
}
