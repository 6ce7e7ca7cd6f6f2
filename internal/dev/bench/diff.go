package main

import (
	"bytes"
	"context"
	"fmt"
	"strings"
)

// diff compares two revisions of a chart with large CRDs, beside a helm template of each.
func (b *bench) diff(ctx context.Context) error {
	helm, err := b.findPeer(ctx, "helm")
	if err != nil {
		return err
	}
	before, err := b.write("diff-before", operatorChart())
	if err != nil {
		return err
	}
	for _, change := range []struct{ name, old, with, totals string }{
		{"one value changed", "logLevel: info", "logLevel: debug", "1 to update"},
		{"every CRD changed", "Field 0 of group 0 says", "Field 0 of group 0 now says", "10 to update"},
	} {
		files := operatorChart()
		after, err := b.write(change.name, files)
		if err == nil {
			err = b.commit(ctx, after)
		}
		if err != nil {
			return err
		}
		for name, text := range files {
			files[name] = strings.ReplaceAll(text, change.old, change.with)
		}
		if _, err := b.write(change.name, files); err != nil {
			return err
		}
		ours := contender{name: "alchemy diff", command: []string{b.alchemy, "diff", "-f", after}}
		if _, printed, err := b.measure(ctx, ours.command[0], ours.command[1:]...); err != nil {
			return err
		} else if !bytes.Contains(printed, []byte("Objects:   "+change.totals)) {
			return fmt.Errorf("%s: diff does not have %s:\n%s", change.name, change.totals, printed)
		}
		first := contender{name: "helm template, before", command: []string{helm, "template", "bench", before, "--include-crds"}}
		second := contender{name: "helm template, after", command: []string{helm, "template", "bench", after, "--include-crds"}}
		results, err := b.timeInTurns(ctx, "A chart with large CRDs, "+change.name, b.rounds, first, second, ours)
		if err != nil {
			return err
		}
		atMost("diff, times helm template twice", ratio(results[ours.name].time, results[first.name].time+results[second.name].time), 1.5)
	}
	return nil
}
