package settings

import (
	"cmp"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/suggest"
)

// overlay lays a stage's overrides, other than its params, over the stack.
func overlay(root, overrides *tree.Node) *tree.Node {
	patch := slices.DeleteFunc(slices.Clone(overrides.Entries()), func(f tree.Field) bool {
		name := f.Key.Text
		known := shape.Load().Overrides.Map().ByName[name] != nil
		// "resources:" with nothing after it overrides nothing.
		return !known || name == "params" || name == "extends" || name == "after" || name == "resources" && f.Value.Is(tree.Null)
	})
	return tree.Merge(root, tree.NewMap(root.At, patch))
}

// dropUnknownOverrides reports and removes the overrides of resources that the stack
// does not have. A misspelt id would otherwise disable or remove nothing.
func dropUnknownOverrides(root, overrides *tree.Node) (*tree.Node, []tree.Diagnostic) {
	resources, patches := root.Get("resources"), overrides.Get("resources")
	if !resources.Is(tree.Map) || !patches.Is(tree.Map) {
		return overrides, nil
	}
	ids := map[string]bool{}
	for _, id := range resources.Keys() {
		ids[id] = true
	}
	report := tree.Report{Root: root}
	kept := slices.DeleteFunc(slices.Clone(patches.Fields), func(f tree.Field) bool {
		isUnknown := !ids[f.Key.Text] && f.Value.Get("kind") == nil && !f.Value.Broken
		if isUnknown {
			hint := cmp.Or(suggest.Hint(f.Key.Text, resources.Keys(), "resources"), "a resource that only this stage has needs a kind")
			report.Add(f.Key, "the stack has no such resource to override", hint)
		}
		return isUnknown
	})
	return overrides.With("resources", tree.NewMap(patches.At, kept)), report.Diagnostics
}
