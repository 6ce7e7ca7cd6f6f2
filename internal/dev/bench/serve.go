package main

import (
	"cmp"
	"context"
	"fmt"
)

// serve measures nothing. It keeps a server and the generated stacks until it is interrupted, for profiling.
func (b *bench) serve(ctx context.Context) error {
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
	yaml, err := b.write("linked-yaml", linkedYAML(size))
	if err != nil {
		return err
	}
	cue, err := b.write("linked-cue", linkedCUE(size))
	if err != nil {
		return err
	}
	delay := b.delays[len(b.delays)-1]
	s.relay.setDelay(delay)

	t := newTable("Serving until interrupted", "alchemy", b.alchemy)
	t.row(fmt.Sprintf("kubeconfig, %s added", delay), b.kubeconfig())
	t.row("kubeconfig, direct", s.plane.Kubeconfig)
	for i, step := range applySteps {
		t.row("stack, "+step.name, products[i].stack)
	}
	t.row("stack with references, YAML", yaml)
	t.row("stack with references, CUE", cue)
	if err := t.print(); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
