package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A stack that is growth times as large may cost growthTarget times as much.
const (
	growth       = 10
	growthTarget = 12
)

// dryRunFloor shows how the server's own part of a plan grows. It does not run Alchemy, so it has no target.
const dryRunFloor = "that plan's floor"

// lifeStep is one run in the life of a stack, and what the server must hold after it.
type lifeStep struct {
	name  string
	run   func() (sample, error)
	holds []unstructured.Unstructured
}

func (b *bench) lifeOf(ctx context.Context, s *server, size int) ([]lifeStep, error) {
	p, err := b.newProduct(ctx, size, 0)
	if err != nil {
		return nil, err
	}
	changed, err := b.newProduct(ctx, size, size)
	deployments := slices.DeleteFunc(changed.objects, func(o unstructured.Unstructured) bool { return o.GetKind() != "Deployment" })
	alchemy := func(args ...string) func() (sample, error) {
		return func() (sample, error) {
			cost, _, err := b.measure(ctx, b.alchemy, args...)
			return cost, err
		}
	}
	return []lifeStep{
		{"first plan", alchemy("plan", "-f", p.stack), nil},
		{"first apply", alchemy("apply", "--yes", "-f", p.stack), p.objects},
		{"apply, nothing changed", alchemy("apply", "--yes", "-f", p.stack), p.objects},
		{"plan, every image changed", alchemy("plan", "-f", changed.stack), p.objects},
		{dryRunFloor, func() (sample, error) { return floor(ctx, s.relayedConfig(), trying, deployments) }, p.objects},
		{"destroy", alchemy("destroy", "--yes", "-f", p.stack), nil},
	}, err
}

func (b *bench) scale(ctx context.Context) error {
	s, err := b.startServer(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	size := max(1, cmp.Or(b.size, 1000)/len(resources)) // rounded down, so that 10,000 grows to within the limit
	sizes := []int{size, size * growth}
	lives := make([][]lifeStep, len(sizes))
	for i, size := range sizes {
		if lives[i], err = b.lifeOf(ctx, s, size); err != nil {
			return err
		}
	}
	for _, delay := range b.delays {
		s.relay.setDelay(delay)
		turns := make([][][]sample, len(sizes))
		for round := range b.rounds {
			for i, life := range lives {
				progress(fmt.Sprintf("%s, round %d of %d: %d objects", delay, round+1, b.rounds, sizes[i]*len(resources)))
				costs, err := runLife(ctx, s, life)
				if err != nil {
					return err
				}
				turns[i] = append(turns[i], costs)
			}
		}
		small, large := byStep(turns[0]), byStep(turns[1])
		t := newTable(fmt.Sprintf("Growth with the stack's size, %s added to each round trip", delay), "", "objects", "time", "requests", "memory")
		for i, step := range lives[0] {
			for j, cost := range []sample{small[i], large[i]} {
				t.row(step.name, strconv.Itoa(sizes[j]*len(resources)), seconds(cost.time), strconv.Itoa(cost.requests), megabytes(cost.memory))
			}
		}
		if err := t.print(); err != nil {
			return err
		}
		for i, step := range lives[0] {
			if step.name == dryRunFloor {
				fmt.Printf("          %s, growth in time: %.4g\n", step.name, ratio(large[i].time, small[i].time))
				continue
			}
			atMost(step.name+", growth in time", ratio(large[i].time, small[i].time), growthTarget)
			atMost(step.name+", growth in requests", ratio(large[i].requests, small[i].requests), growthTarget)
		}
	}
	return nil
}

func runLife(ctx context.Context, s *server, life []lifeStep) ([]sample, error) {
	var costs []sample
	for _, step := range life {
		// The last check left gigabytes of garbage, and collecting it would take a core from the step.
		debug.FreeOSMemory()
		cost, err := s.counted(ctx, step.run)
		if err == nil {
			err = s.holds(ctx, step.holds)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", step.name, err)
		}
		progress(fmt.Sprintf("%s: %s, %s", step.name, seconds(cost.time), megabytes(cost.memory)))
		costs = append(costs, cost)
	}
	return costs, nil
}
