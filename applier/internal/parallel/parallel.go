// Package parallel runs work side by side. The clients bound the requests in flight.
package parallel

import (
	"errors"
	"slices"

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
	var ready []string
	followers, waitsFor := map[string][]string{}, map[string]int{}
	for id, firsts := range after {
		if waitsFor[id] = len(firsts); len(firsts) == 0 {
			ready = append(ready, id)
		}
		for _, first := range firsts {
			followers[first] = append(followers[first], id)
		}
	}
	type result struct {
		id     string
		passed bool
	}
	results, failed := make(chan result), map[string]bool{}
	for running := 0; running > 0 || len(ready) > 0; running-- {
		for ; running < most && len(ready) > 0; running, ready = running+1, ready[1:] {
			id, blocker := ready[0], ""
			if n := slices.IndexFunc(after[id], func(first string) bool { return failed[first] }); n >= 0 {
				blocker = after[id][n]
			}
			go func() { results <- result{id, visit(id, blocker)} }()
		}
		done := <-results
		failed[done.id] = !done.passed
		for _, id := range followers[done.id] {
			if waitsFor[id]--; waitsFor[id] == 0 {
				ready = append(ready, id)
			}
		}
	}
}
