package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
)

// deletes destroys charts that share one Namespace, and then ten times as many.
func (b *bench) deletes(ctx context.Context) error {
	s, err := b.startServer(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	size := cmp.Or(b.size, 30)
	for run, delay := range b.delays {
		s.relay.setDelay(delay)
		var turns [2][][]sample
		for round := range b.rounds {
			for i, charts := range []int{size, size * growth} {
				// This server has no controllers, so a deleted Namespace stays terminating.
				cost, err := b.destroyCharts(ctx, s, charts, fmt.Sprintf("charts-%d-%d-%d", run, round, charts))
				if err != nil {
					return err
				}
				turns[i] = append(turns[i], []sample{cost})
			}
		}
		small, large := byStep(turns[0])[0], byStep(turns[1])[0]
		t := newTable(fmt.Sprintf("destroy of charts that share a Namespace, %s added to each round trip", delay), "charts", "time", "requests")
		t.row(strconv.Itoa(size), seconds(small.time), strconv.Itoa(small.requests))
		t.row(strconv.Itoa(size*growth), seconds(large.time), strconv.Itoa(large.requests))
		if err := t.print(); err != nil {
			return err
		}
		atMost("growth in time", ratio(large.time, small.time), growthTarget)
		atMost("growth in requests", ratio(large.requests, small.requests), growthTarget)
	}
	return nil
}

func (b *bench) destroyCharts(ctx context.Context, s *server, charts int, shared string) (sample, error) {
	var stack strings.Builder
	stack.WriteString(stackHeader)
	for i := range charts {
		fmt.Fprintf(&stack, "  r%d: {kind: HelmChart, chart: ./chart, namespace: %s, createNamespace: true}\n", i, shared)
	}
	dir, err := b.write(shared, map[string]string{
		"alchemy.yaml": stack.String(), "chart/Chart.yaml": chartFile,
		"chart/templates/config.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}}",
	})
	if err == nil {
		_, _, err = b.measure(ctx, b.alchemy, "apply", "--yes", "-f", dir)
	}
	if err != nil {
		return sample{}, err
	}
	return s.counted(ctx, func() (sample, error) {
		cost, _, err := b.measure(ctx, b.alchemy, "destroy", "--yes", "-f", dir)
		return cost, err
	})
}
