package settings

import (
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// Select lists the stages that the names and patterns stand for, in the order of the file. A name may also be one that a pattern of the stack's matches.
func (s Stages) Select(patterns []string) ([]string, error) {
	chosen := map[string]bool{}
	for _, pattern := range patterns {
		matches := s.matching(pattern)
		if len(matches) == 0 {
			return nil, fmt.Errorf("no stage matches %q: the stages are %s", pattern, s.names())
		}
		for _, name := range matches {
			chosen[name] = true
		}
	}
	var names []string
	for _, name := range slices.Concat(s.declared(), patterns) {
		if chosen[name] {
			names, chosen[name] = append(names, name), false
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
	w := newOrderWalk(s)
	w.visit(name)
	return w.reached[1:], w.diags
}

// orderDiagnostics stops at the first stage whose after leads to an error.
func (s Stages) orderDiagnostics() []tree.Diagnostic {
	w := newOrderWalk(s)
	for _, key := range s.entries.Keys() {
		if w.visit(key); len(w.diags) > 0 {
			break
		}
	}
	return w.diags
}

// orderWalk follows the after lists depth first, and visits each stage once.
type orderWalk struct {
	stages Stages
	// chain leads to the stage being visited. isOpen is true for the stages in it, and false for those that are done.
	chain   []string
	isOpen  map[string]bool
	reached []string
	diags   []tree.Diagnostic
}

func newOrderWalk(s Stages) *orderWalk { return &orderWalk{stages: s, isOpen: map[string]bool{}} }

func (w *orderWalk) visit(stage string) {
	if _, isReached := w.isOpen[stage]; isReached {
		return
	}
	w.chain, w.reached, w.isOpen[stage] = append(w.chain, stage), append(w.reached, stage), true
	for _, entry := range w.stages.after(stage) {
		fail := func(message string) {
			w.diags = append(w.diags, tree.Diagnostic{At: entry.At, Path: tree.Path{"stages", stage, "after"}, Message: message})
		}
		firsts := w.stages.matching(entry.Text)
		if len(firsts) == 0 && entry.Is(tree.String) {
			fail(fmt.Sprintf("no stage matches %q: the stages are %s", entry.Text, w.stages.names()))
		}
		for _, first := range firsts {
			switch {
			case first == stage && entry.Text != stage:
				// A pattern does not stand for the stage that has it.
			case w.isOpen[first]:
				fail(tree.Cycle(w.chain[slices.Index(w.chain, first):]))
			default:
				w.visit(first)
			}
		}
	}
	w.chain, w.isOpen[stage] = w.chain[:len(w.chain)-1], false
}
