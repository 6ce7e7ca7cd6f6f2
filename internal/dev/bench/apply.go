package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// applySteps are taken in this order. The targets say how many times faster than kubectl Alchemy must be, by delay.
var applySteps = []struct {
	name    string
	changed int
	targets map[time.Duration]float64
}{
	{"first apply", 0, map[time.Duration]float64{0: 1.5, 25 * time.Millisecond: 5}},
	{"nothing changed", 0, map[time.Duration]float64{25 * time.Millisecond: 25}},
	{"one image changed", 1, map[time.Duration]float64{25 * time.Millisecond: 12}},
}

const (
	firstApply     = 0
	nothingChanged = 1
)

// deployer applies a product with one tool.
type deployer func(product) (sample, error)

func (b *bench) apply(ctx context.Context) error {
	s, err := b.startServer(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	size := cmp.Or(b.size, 100)
	products, err := b.stepProducts(ctx, size)
	if err != nil {
		return err
	}
	warmUp, err := b.stepProducts(ctx, 1)
	if err != nil {
		return err
	}
	deployers := map[string]deployer{}
	for _, tool := range b.tools {
		if deployers[tool], err = b.deployer(ctx, s, tool); err != nil {
			return err
		}
	}
	return b.compete(ctx, s, b.tools, deployers, warmUp, products, func(delay time.Duration, turns map[string][][]sample) error {
		return b.reportApply(size, delay, turns)
	})
}

// compete gives each tool its turns with the products, and reports them for each delay.
func (b *bench) compete(ctx context.Context, s *server, tools []string, deployers map[string]deployer, warmUp, products []product,
	report func(delay time.Duration, turns map[string][][]sample) error,
) error {
	for _, tool := range tools {
		// This fills the discovery caches of kubectl and Helm, as daily use would.
		if _, err := s.turn(ctx, tool, deployers[tool], warmUp); err != nil {
			return err
		}
	}
	for _, delay := range b.delays {
		s.relay.setDelay(delay)
		turns := map[string][][]sample{}
		for round := range b.rounds {
			for i := range tools {
				tool := tools[(round+i)%len(tools)] // Rotate the order, so that no tool always goes first.
				progress(fmt.Sprintf("%s, round %d of %d: %s", delay, round+1, b.rounds, tool))
				costs, err := s.turn(ctx, tool, deployers[tool], products)
				if err != nil {
					return err
				}
				turns[tool] = append(turns[tool], costs)
			}
		}
		if err := report(delay, turns); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) stepProducts(ctx context.Context, size int) ([]product, error) {
	var products []product
	for _, step := range applySteps {
		p, err := b.newProduct(ctx, size, step.changed)
		if err != nil {
			return nil, err
		}
		products = append(products, p)
	}
	return products, nil
}

func (b *bench) deployer(ctx context.Context, s *server, tool string) (deployer, error) {
	if tool == "floor" {
		return func(p product) (sample, error) { return floor(ctx, s.relayedConfig(), creating, p.objects) }, nil
	}
	program := b.alchemy
	if tool != "alchemy" {
		var err error
		if program, err = b.findPeer(ctx, tool); err != nil {
			return nil, err
		}
	}
	return func(p product) (sample, error) {
		cost, _, err := b.measure(ctx, program, map[string][]string{
			"alchemy": {"apply", "--yes", "-f", p.stack},
			"kubectl": {"apply", "--server-side", "-f", p.manifest},
			"helm":    {"upgrade", "--install", "bench", p.chart, "--namespace", namespace},
		}[tool]...)
		return cost, err
	}, nil
}

// turn takes one tool through the steps, checks the server after each, and leaves it empty.
func (s *server) turn(ctx context.Context, tool string, deploy deployer, products []product) ([]sample, error) {
	if tool == "floor" {
		products = products[:1] // It has no notion of change.
	}
	var costs []sample
	for step, p := range products {
		cost, err := s.counted(ctx, func() (sample, error) { return deploy(p) })
		if err == nil {
			err = s.holds(ctx, p.objects)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, %s: %w", tool, applySteps[step].name, err)
		}
		costs = append(costs, cost)
	}
	return costs, s.clear(ctx)
}

// byStep sums up each step over several turns.
func byStep(turns [][]sample) []sample {
	var results []sample
	for step := range turns[0] {
		var samples []sample
		for _, turn := range turns {
			samples = append(samples, turn[step])
		}
		results = append(results, summary(samples))
	}
	return results
}

func (b *bench) reportApply(size int, delay time.Duration, turns map[string][][]sample) error {
	results := map[string][]sample{}
	for tool := range turns {
		results[tool] = byStep(turns[tool])
	}
	alchemy, kubectl, bare := results["alchemy"], results["kubectl"], results["floor"]

	title := fmt.Sprintf("%d Deployment resources (%d objects), %s added to each round trip", size, size*len(resources), delay)
	t := newTable(title, "", "", "time", "requests", "memory", "times faster than kubectl")
	for step := range applySteps {
		for _, tool := range b.tools {
			if step >= len(results[tool]) {
				continue
			}
			cost, faster := results[tool][step], "-"
			if kubectl != nil {
				faster = fmt.Sprintf("%.1f", ratio(kubectl[step].time, cost.time))
			}
			t.row(applySteps[step].name, tool, seconds(cost.time), strconv.Itoa(cost.requests), megabytes(cost.memory), faster)
		}
	}
	if err := t.print(); err != nil || !slices.Contains(b.tools, "alchemy") {
		return err
	}
	for i, step := range applySteps {
		if target, ok := step.targets[delay]; ok && kubectl != nil {
			atLeast(step.name+", times faster than kubectl", ratio(kubectl[i].time, alchemy[i].time), target)
		}
	}
	if bare != nil {
		atMost("first apply, times the floor", ratio(alchemy[firstApply].time, bare[firstApply].time), 1.2)
	}
	atMost("nothing changed, requests", float64(alchemy[nothingChanged].requests), 5)
	return nil
}
