package ui

import (
	"fmt"
	"strconv"
)

// Graph is a stack's resources and the edges between them.
type Graph struct {
	Stack     string `json:"stack"`
	Resources []Node `json:"resources"`
}

// Node is one resource of a Graph.
type Node struct {
	ID        string   `json:"id"`
	Kind      string   `json:"kind"`
	DependsOn []string `json:"dependsOn"`
}

// Mermaid prints a graph as a flowchart. An arrow leads from what comes first to what follows it.
func (t *Terminal) Mermaid(g Graph) {
	t.result(func(p *page) {
		p.line(0, plain("flowchart LR"))
		// An id such as "end" or "a--b" is syntax to Mermaid, so nodes go by number.
		number := map[string]int{}
		for i, node := range g.Resources {
			number[node.ID] = i
			p.line(2, plain(fmt.Sprintf(`r%d["%s (%s)"]`, i, node.ID, node.Kind)))
		}
		for i, node := range g.Resources {
			for _, first := range node.DependsOn {
				p.line(2, plain(fmt.Sprintf("r%d --> r%d", number[first], i)))
			}
		}
	})
}

// Dot prints a graph for Graphviz, with the same arrows as Mermaid.
func (t *Terminal) Dot(g Graph) {
	t.result(func(p *page) {
		p.line(0, plain("digraph "+strconv.Quote(g.Stack)+" {"))
		p.line(2, plain("rankdir=LR"))
		p.line(2, plain("node [shape=box]"))
		for _, node := range g.Resources {
			p.line(2, plain(fmt.Sprintf("%q [label=%q]", node.ID, node.ID+"\n"+node.Kind)))
		}
		for _, node := range g.Resources {
			for _, first := range node.DependsOn {
				p.line(2, plain(fmt.Sprintf("%q -> %q", first, node.ID)))
			}
		}
		p.line(0, plain("}"))
	})
}
