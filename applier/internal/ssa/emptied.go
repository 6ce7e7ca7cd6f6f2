package ssa

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// emptiedPaths finds the maps and lists of a custom resource that the body leaves empty or null, and that an apply would not.
func emptiedPaths(body map[string]any, live *kube.Object) (paths []fieldpath.Path) {
	if _, builtin := object.BuiltinScope(object.KeyOf(body).GroupKind()); builtin {
		return nil
	}
	all := managers.Of(live)
	var visit func(holder fieldpath.Path, owned *fieldpath.Set)
	visit = func(holder fieldpath.Path, owned *fieldpath.Set) {
		for element := range owned.Children.All() {
			path := append(slices.Clone(holder), element)
			if element.FieldName != nil && defeatsApply(fieldAt(body, path), fieldAt(live.Object, path), entriesOnlyOurs(all, path)) {
				paths = append(paths, path)
			} else {
				visit(path, owned.WithPrefix(element))
			}
		}
	}
	visit(nil, all.Ours(apiVersionOf(body)).Fields.RecursiveDifference(fieldpath.NewSet(fieldpath.MakePathOrDie("metadata"))))
	return paths
}

// field is a name in a map, which may lack it. The map is nil if the body has none there.
type field struct {
	holder map[string]any
	name   string
}

func fieldAt(body map[string]any, path fieldpath.Path) field {
	found, _ := fields.Follow(body, path[:len(path)-1])
	holder, _ := found.(map[string]any)
	return field{holder, *path[len(path)-1].FieldName}
}

// defeatsApply knows the two server bugs. An apply that takes the last entry leaves a null, which the server refuses or
// stores. And a null that is sent leaves a map in place if the server gave it defaults. ours counts the live entries that would go.
func defeatsApply(sent, live field, ours int) bool {
	value, isSent := sent.holder[sent.name]
	liveMap, _ := live.holder[live.name].(map[string]any)
	liveList, _ := live.holder[live.name].([]any)
	if !isSent || ours == 0 {
		return false
	}
	switch value := value.(type) {
	case nil:
		return ours < len(liveMap)
	case []any:
		return len(value) == 0 && ours == len(liveList)
	case map[string]any:
		// A null may be dropped, so it is no entry, unless it is live already.
		hasEntry := slices.ContainsFunc(slices.Collect(maps.Keys(value)), func(name string) bool {
			now, isLive := liveMap[name]
			return value[name] != nil || (isLive && now == nil)
		})
		return !hasEntry && ours == len(liveMap)
	}
	return false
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
		if to, from := fieldAt(body, path), fieldAt(source, path); to.holder != nil {
			to.holder[to.name] = as(from.holder[from.name])
		}
	}
}

func emptyOf(value any) any {
	switch value.(type) {
	case []any:
		return []any{}
	case map[string]any:
		return map[string]any{}
	}
	return nil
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
	paths := emptiedPaths(body, live)
	if len(paths) == 0 {
		return nil
	}
	err := retry.RetryOnConflict(contended, func() error {
		live, err := o.Client.Get(ctx, o.Ref, kube.Whole)
		if live == nil {
			return err
		}
		next := live.DeepCopy()
		paths = emptiedPaths(body, live)
		setEach(next.Object, body, paths, emptyOf)
		// The patch then holds the version, so that it is refused if another writer came between.
		live.SetResourceVersion("")
		patch, err := mergePatch(live, next)
		if err == nil {
			before()
			_, err = o.Client.Patch(ctx, o.Ref, patch)
		}
		return err
	})
	if err != nil {
		return err
	}
	return o.editOwners(ctx, func(_ *kube.Object, all *managers.Shares) bool { return disown(*all, paths) })
}

// disown ends Alchemy's share in the defaults that the server has put back, which the apply would take again.
func disown(all managers.Shares, paths []fieldpath.Path) (changed bool) {
	for _, s := range list.Filter(all, func(s *managers.Share) bool { return s.Manager == kube.FieldManager }) {
		rest := s.Fields.RecursiveDifference(fieldpath.NewSet(paths...))
		if s.IsOurs() {
			rest = rest.Union(fieldpath.NewSet(paths...)) // the server ignores a list of owners that is empty
		}
		changed, s.Fields = changed || !rest.Equals(s.Fields), rest
	}
	return changed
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
