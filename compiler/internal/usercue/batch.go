package usercue

import (
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// batchSize keeps each job far below the limits, however large the stack.
const batchSize = 500

// InBatches passes the items to run in several batches at once, and joins the answers in their order.
func InBatches[In, Out any](items []In, run func([]In) []Out) []Out {
	batches := slices.Collect(slices.Chunk(items, batchSize))
	answers := make([][]Out, len(batches))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, batch := range batches {
		group.Go(func() error {
			answers[i] = run(batch)
			return nil
		})
	}
	_ = group.Wait()
	return slices.Concat(answers...)
}
