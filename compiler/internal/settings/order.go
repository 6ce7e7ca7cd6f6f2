package settings

import (
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// Select lists the stages that the names and patterns stand for, in the order of the file. A name may also be one that a pattern of the stack's matches.
func (s Stages) Select(patterns []string) ([]string, error) {
	for _, pattern := range patterns {
		if len(s.matching(pattern)) == 0 {
			return nil, fmt.Errorf("no stage matches %q: the stages are %s", pattern, s.names())
		}
	}
	var names []string
	for _, name := range slices.Concat(s.declared(), patterns) {
		isChosen := slices.ContainsFunc(patterns, func(pattern string) bool { return slices.Contains(s.matching(pattern), name) })
		if isChosen && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

// declared lists the stages that have an entry of their own.
func (s Stages) declared() []string {
	return slices.DeleteFunc(s.keys(), func(key string) bool { return !s.exists(key) })
}

func (s Stages) exists(name string) bool {
	_, err := s.keyOf(name)
	return err == nil && shape.Load().Stage.Refuses(name) == "" && (name != DefaultStage || s.hasDefault())
}

func (s Stages) matching(pattern string) []string {
	if s.exists(pattern) {
		return []string{pattern}
	}
	return slices.DeleteFunc(s.declared(), func(name string) bool { return !matchesStage(pattern, name) })
}

// after is a stage's own list, or else that of the stage it extends. One of those that go first inherits no such list.
func (s Stages) after(name string) []*tree.Node {
	keys, _ := s.lineage(name)
	for _, key := range slices.Backward(keys) {
		list := s.entries.Get(key, "after")
		if key != name && slices.ContainsFunc(list.Elements(), func(n *tree.Node) bool { return matchesStage(n.Text, name) }) {
			return nil
		}
		if list != nil {
			return list.Items
		}
	}
	return nil
}

// Follows lists every stage that goes before one, at any remove.
func (s Stages) Follows(name string) ([]string, []tree.Diagnostic) {
	var before []string
	var diags []tree.Diagnostic
	var visit func(chain []string)
	visit = func(chain []string) {
		stage := chain[len(chain)-1]
		for _, entry := range s.after(stage) {
			fail := func(message string) {
				diags = append(diags, tree.Diagnostic{At: entry.At, Path: tree.Path{"stages", stage, "after"}, Message: message})
			}
			firsts := s.matching(entry.Text)
			if len(firsts) == 0 && entry.Is(tree.String) {
				fail(fmt.Sprintf("no stage matches %q: the stages are %s", entry.Text, s.names()))
			}
			for _, first := range firsts {
				switch start := slices.Index(chain, first); {
				case first == stage && entry.Text != stage:
					// A pattern does not stand for the stage that has it.
				case start >= 0:
					fail(tree.Cycle(chain[start:]))
				case !slices.Contains(before, first):
					before = append(before, first)
					visit(append(slices.Clip(chain), first))
				}
			}
		}
	}
	visit([]string{name})
	return before, diags
}

// orderDiagnostics finds the first stage whose after has an error, so that a cycle is reported once.
func (s Stages) orderDiagnostics() []tree.Diagnostic {
	for _, key := range s.entries.Keys() {
		if _, diags := s.Follows(key); len(diags) > 0 {
			return diags
		}
	}
	return nil
}
