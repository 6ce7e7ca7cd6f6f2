package applier

import (
	"errors"
	"sync"
)

// each runs work on all of the values at once. The clients bound the requests in flight.
func each[T any](values []T, work func(T) error) error {
	if len(values) == 1 {
		return work(values[0])
	}
	errs := make([]error, len(values))
	var group sync.WaitGroup
	for i, value := range values {
		group.Go(func() { errs[i] = work(value) })
	}
	group.Wait()
	return errors.Join(errs...)
}

func filter[T any](values []T, keep func(T) bool) []T {
	var kept []T
	for _, value := range values {
		if keep(value) {
			kept = append(kept, value)
		}
	}
	return kept
}

// all is each for work that cannot fail.
func all[T any](values []T, work func(T)) {
	_ = each(values, func(value T) error { work(value); return nil })
}
