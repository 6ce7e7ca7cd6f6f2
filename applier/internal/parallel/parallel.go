// Package parallel runs work side by side. The clients bound the requests in flight.
package parallel

import (
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"
)

// most is how many pieces of work run at once: far more than there are requests in flight.
// Each holds a stack and a request's body while it waits, which for 100,000 objects would be a gigabyte.
const most = 2048

// Each runs work on the values side by side, and joins the errors.
func Each[T any](values []T, work func(T) error) error {
	return errors.Join(Map(values, work)...)
}

// Map runs work on the values side by side, and returns the results in their order.
func Map[T, U any](values []T, work func(T) U) []U {
	if len(values) == 1 {
		return []U{work(values[0])}
	}
	results := make([]U, len(values))
	var group errgroup.Group
	group.SetLimit(most)
	for i, value := range values {
		group.Go(func() error { results[i] = work(value); return nil })
	}
	_ = group.Wait() // no work fails
	return results
}

// All is Each for work that cannot fail.
func All[T any](values []T, work func(T)) {
	Map(values, func(value T) struct{} { work(value); return struct{}{} })
}

// Do runs the jobs at once, and joins the errors.
func Do(jobs ...func() error) error {
	return Each(jobs, func(job func() error) error { return job() })
}

// Walk visits each node as soon as those that it comes after have been visited, and unrelated nodes
// in parallel. blocker is the first of those whose visit returned false, or "". The graph has no cycle.
func Walk(after map[string][]string, visit func(id, blocker string) (passed bool)) {
	type node struct {
		done   chan struct{}
		passed bool
	}
	nodes := make(map[string]*node, len(after))
	for id := range after {
		nodes[id] = &node{done: make(chan struct{})}
	}
	running := make(chan struct{}, most)
	var group sync.WaitGroup
	for id, n := range nodes {
		group.Go(func() {
			defer close(n.done)
			blocker := ""
			for _, first := range after[id] {
				<-nodes[first].done
				if blocker == "" && !nodes[first].passed {
					blocker = first
				}
			}
			running <- struct{}{}
			n.passed = visit(id, blocker)
			<-running
		})
	}
	group.Wait()
}
