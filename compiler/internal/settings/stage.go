package settings

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// DefaultStage is the stage of a run that names none.
const DefaultStage = "default"

// Stage is a stage's name, and the key under `stages` that it takes its
// overrides from. An empty key is found from the name.
type Stage struct{ Name, Key string }

// EveryStage lists a stack's stages. A pattern is given a name that it matches.
func EveryStage(root *tree.Node) []Stage {
	stages := []Stage{{Name: DefaultStage}}
	for _, key := range root.Get("stages").Keys() {
		if name := strings.ReplaceAll(key, "*", "1"); key != DefaultStage && shape.Load().Stage.Refuses(name) == "" {
			stages = append(stages, Stage{name, key})
		}
	}
	return stages
}

// overrides finds the stage's entry: its own, or else that of the longest pattern that matches.
func (s Stage) overrides(stages *tree.Node) (*tree.Node, error) {
	if wanted := shape.Load().Stage.Refuses(s.Name); wanted != "" {
		return nil, fmt.Errorf("the stage %q %s", s.Name, wanted)
	}
	if own := stages.Get(cmp.Or(s.Key, s.Name)); own != nil || s.Name == DefaultStage || !stages.Is(tree.Map) {
		return own, nil
	}
	matching := slices.DeleteFunc(stages.Keys(), func(pattern string) bool {
		matches, _ := path.Match(pattern, s.Name)
		return !matches
	})
	slices.SortFunc(matching, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	switch {
	case len(matching) == 0:
		names := slices.Compact(slices.Sorted(slices.Values(append(stages.Keys(), DefaultStage))))
		return nil, fmt.Errorf("unknown stage %q: the stages are %s", s.Name, strings.Join(names, ", "))
	case len(matching) > 1 && len(matching[0]) == len(matching[1]):
		return nil, fmt.Errorf("the stage %q matches both %s and %s: list it by name", s.Name, matching[0], matching[1])
	}
	return stages.Get(matching[0]), nil
}

// overlay lays a stage's overrides, other than its params, over the stack.
func overlay(root, overrides *tree.Node) *tree.Node {
	patch := slices.DeleteFunc(slices.Clone(overrides.Entries()), func(f tree.Field) bool {
		name := f.Key.Text
		known := shape.Load().Overrides.Map().ByName[name] != nil
		// "resources:" with nothing after it overrides nothing.
		return !known || name == "params" || name == "resources" && f.Value.Is(tree.Null)
	})
	return tree.Merge(root, tree.NewMap(root.At, patch))
}

// dropStrays reports and removes the overrides of resources that the stack
// does not have. A misspelt id would otherwise disable or remove nothing.
func dropStrays(root, overrides *tree.Node) (*tree.Node, []tree.Fault) {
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
		isStray := !ids[f.Key.Text] && f.Value.Get("kind") == nil && !f.Value.Broken
		if isStray {
			hint := cmp.Or(tree.Suggest(f.Key.Text, resources.Keys(), "resources"), "a resource that only this stage has needs a kind")
			report.Add(f.Key, "the stack has no such resource to override", hint)
		}
		return isStray
	})
	return overrides.With("resources", tree.NewMap(patches.At, kept)), report.Faults
}
