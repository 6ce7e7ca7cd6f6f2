package settings

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// DefaultStage is the stage of a run that names none.
const DefaultStage = "default"

// Stage is a stage's name, which is empty for a run that names none, and the key under `stages` that it
// takes its overrides from. An empty key is found from the name.
type Stage struct {
	Name, Key string
	// shared is as in Stages.
	shared *written
}

// Stages is what a stack and its included files say of stages.
type Stages struct {
	// entries is the stack's own map, or nil.
	entries *tree.Node
	// parts holds the included files' maps.
	parts []*tree.Node
	// shared is the stack's files if they read the same in every stage, which those in CUE need not. Each stage then reuses them.
	shared *written
}

// ReadStages reads only a stack's stages. Read reports any error that leaves them readable.
func ReadStages(ctx context.Context, src *source.Source) (Stages, error) {
	w, err := readWritten(ctx, src, DefaultStage, nil)
	if err != nil {
		return Stages{}, err
	}
	if src.CUE == nil {
		w.stages.shared = w
	}
	return w.stages, nil
}

func newStages(own *tree.Node, files []*tree.Node) (Stages, []tree.Diagnostic) {
	s := Stages{entries: own}
	// A stack that lists its stages says where each goes, so a name that only an included file has is a typo.
	isListed := s.areListed()
	var diags []tree.Diagnostic
	for _, file := range files {
		s.parts = append(s.parts, file.Get("stages"))
		for _, f := range file.Get("stages").Entries() {
			if _, err := s.keyOf(f.Key.Text); err != nil && isListed {
				diags = append(diags, tree.Diagnostic{At: f.Key.At, Path: tree.Path{"stages", f.Key.Text}, Message: err.Error(), Fix: "list the stage in the stack's own file too"})
			} else if !isListed && s.entries.Get(f.Key.Text) == nil {
				s.entries = tree.NewMap(f.Key.At, append(slices.Clone(s.entries.Entries()), tree.Field{Key: f.Key, Value: tree.NewMap(f.Key.At, nil)}))
			}
		}
	}
	for _, f := range own.Entries() {
		if _, diag := s.lineage(f.Key.Text); diag != nil {
			diags = append(diags, *diag)
		}
	}
	return s, append(diags, s.orderDiagnostics()...)
}

// Every lists the stages that can be run. A pattern is given a name that it matches.
func (s Stages) Every() []Stage {
	var stages []Stage
	if s.hasDefault() {
		stages = []Stage{{Name: DefaultStage, shared: s.shared}}
	}
	for _, key := range s.keys() {
		if name := strings.ReplaceAll(key, "*", "1"); key != DefaultStage && shape.Load().Stage.Refuses(name) == "" {
			stages = append(stages, Stage{name, key, s.shared})
		}
	}
	return stages
}

func (s Stages) areListed() bool {
	return slices.ContainsFunc(s.entries.Keys(), func(key string) bool { return key != DefaultStage })
}

func (s Stages) hasDefault() bool { return !s.entries.Get(DefaultStage).Is(tree.Bool) }

// keys lists the stack's own entries, and then those that an included file has and a pattern of the stack's matches.
func (s Stages) keys() []string {
	keys := s.entries.Keys()
	for _, part := range s.parts {
		for _, key := range part.Keys() {
			if _, err := s.keyOf(key); err == nil && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func (s Stages) names() string {
	names := slices.Compact(slices.Sorted(slices.Values(append(s.entries.Keys(), DefaultStage))))
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == DefaultStage && !s.hasDefault() }), ", ")
}

// keyOf finds a name's entry: its own, or else the longest pattern that matches.
func (s Stages) keyOf(name string) (string, error) {
	if s.entries.Get(name) != nil || name == DefaultStage || !s.entries.Is(tree.Map) {
		return name, nil
	}
	matching := slices.DeleteFunc(s.entries.Keys(), func(pattern string) bool { return !matchesStage(pattern, name) })
	slices.SortFunc(matching, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	switch {
	case len(matching) == 0:
		return "", fmt.Errorf("unknown stage %q: the stages are %s", name, s.names())
	case len(matching) > 1 && len(matching[0]) == len(matching[1]):
		return "", fmt.Errorf("the stage %q matches both %s and %s: list it by name", name, matching[0], matching[1])
	}
	return matching[0], nil
}

// matchesStage reports whether a stage's name fits a name or a pattern.
func matchesStage(pattern, name string) bool {
	matches, _ := path.Match(pattern, name)
	return matches
}

// lineage lists the keys that a stage is made of, from the one that extends nothing to the name itself.
func (s Stages) lineage(name string) ([]string, *tree.Diagnostic) {
	var keys []string
	var extends *tree.Node
	seen := map[string]bool{}
	for {
		key, err := s.keyOf(name)
		fail := func(message string) ([]string, *tree.Diagnostic) {
			return nil, &tree.Diagnostic{At: extends.At, Path: tree.Path{"stages", keys[len(keys)-1], "extends"}, Message: message}
		}
		if err != nil {
			return fail(err.Error())
		}
		if seen[key] {
			return fail(tree.Cycle(keys[slices.Index(keys, key):]))
		}
		keys, seen[key] = append(keys, slices.Compact([]string{name, key})...), true
		if extends = s.entries.Get(key, "extends"); !extends.Is(tree.String) {
			slices.Reverse(keys)
			return keys, nil
		}
		name = extends.Text
	}
}

// layers lists a stage's overrides in the order that they are laid on. For each key, the stack's own come after those of its included files.
func (s Stages) layers(st Stage) ([]*tree.Node, error) {
	name := cmp.Or(st.Name, DefaultStage)
	if wanted := shape.Load().Stage.Refuses(name); wanted != "" {
		return nil, fmt.Errorf("the stage %q %s", name, wanted)
	}
	if name == DefaultStage && !s.hasDefault() {
		return nil, fmt.Errorf("this stack has no default stage: give --stage. The stages are %s", cmp.Or(s.names(), "not listed yet"))
	}
	key := cmp.Or(st.Key, name)
	if _, err := s.keyOf(key); err != nil {
		return nil, err
	}
	keys, diag := s.lineage(key)
	if diag != nil {
		return nil, tree.Diagnostics{*diag}
	}
	var layers []*tree.Node
	for _, key := range keys {
		for _, entries := range append(slices.Clone(s.parts), s.entries) {
			if layer := entries.Get(key); layer.Is(tree.Map) {
				layers = append(layers, layer)
			}
		}
	}
	return layers, nil
}
