package applier

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// stageOrder runs stages in parallel, each after those that it follows.
type stageOrder struct {
	names    []string
	after    map[string][]string
	parallel int
}

// newStageOrder refuses stages that would wait forever.
func newStageOrder(stages []PlannedStage, parallel int) (stageOrder, error) {
	o := stageOrder{after: map[string][]string{}, parallel: parallel}
	for _, s := range stages {
		if slices.Contains(o.names, s.Plan.Stage) {
			return o, fmt.Errorf("stage %s is given twice", s.Plan.Stage)
		}
		o.names, o.after[s.Plan.Stage] = append(o.names, s.Plan.Stage), s.After
	}
	sorted := object.Order(o.names, o.after)
	for i, name := range sorted {
		for _, first := range o.after[name] {
			switch at := slices.Index(sorted, first); {
			case at < 0:
				return o, fmt.Errorf("stage %s follows %s, which is not one of the stages", name, first)
			case at >= i:
				return o, fmt.Errorf("stage %s follows %s, which makes a cycle", name, first)
			}
		}
	}
	return o, nil
}

// run calls work once with the index of each stage. skipped is the reason if that stage must not start.
func (o stageOrder) run(ctx context.Context, work func(i int, skipped string) (failed bool)) {
	type progress struct {
		done chan struct{}
		// failure names the stage that failed: this one, or one that it follows.
		failure string
	}
	stages := map[string]*progress{}
	for _, name := range o.names {
		stages[name] = &progress{done: make(chan struct{})}
	}
	slots := make(chan struct{}, o.parallel)
	var group sync.WaitGroup
	for i, name := range o.names {
		group.Go(func() {
			stage := stages[name]
			defer close(stage.done)
			for _, first := range o.after[name] {
				<-stages[first].done
				stage.failure = cmp.Or(stage.failure, stages[first].failure)
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			switch {
			case stage.failure != "":
				work(i, "it follows "+stage.failure+", which failed")
			case ctx.Err() != nil:
				work(i, "interrupted")
			case work(i, ""):
				stage.failure = name
			}
		})
	}
	group.Wait()
}
