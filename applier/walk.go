package applier

import "sync"

// walk visits each node as soon as those that it comes after have been visited, and unrelated nodes
// in parallel. blocker is the first of those whose visit returned false, or "". The graph has no cycle.
func walk(after map[string][]string, visit func(id, blocker string) (passed bool)) {
	type node struct {
		done   chan struct{}
		passed bool
	}
	nodes := make(map[string]*node, len(after))
	for id := range after {
		nodes[id] = &node{done: make(chan struct{})}
	}
	var group sync.WaitGroup
	for id, n := range nodes {
		group.Go(func() {
			defer close(n.done)
			blocker := ""
			for _, first := range after[id] {
				if <-nodes[first].done; blocker == "" && !nodes[first].passed {
					blocker = first
				}
			}
			n.passed = visit(id, blocker)
		})
	}
	group.Wait()
}
