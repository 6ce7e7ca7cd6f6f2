package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
)

func (b *bench) build(ctx context.Context) error {
	size := cmp.Or(b.size, 1000)
	for _, language := range []struct {
		name  string
		files func(size int) map[string]string
		// more is how many objects a resource makes besides a Deployment's.
		more int
		// megabytes is the target for the larger stack, if it has one.
		megabytes float64
	}{{"YAML", linkedYAML, 0, 600}, {"CUE", linkedCUE, 0, 0}, {"YAML, of a user's kind with a policy", linkedKinds, 1, 0}} {
		var commands []contender
		for _, size := range []int{size, size * growth} {
			dir, err := b.write(fmt.Sprintf("%s-%d", language.name, size), language.files(size))
			if err != nil {
				return err
			}
			commands = append(commands, contender{fmt.Sprint(size, " resources"), []string{b.alchemy, "build", "-f", dir}, size * (len(resources) + language.more)})
		}
		results, err := b.timeInTurns(ctx, "build of Deployment resources with references, in "+language.name, b.rounds, commands...)
		if err != nil {
			return err
		}
		small, large := results[commands[0].name], results[commands[1].name]
		atMost("growth in time", ratio(large.time, small.time), growthTarget)
		if language.megabytes > 0 && large.memory > 0 {
			atMost("memory in MB", float64(large.memory/1e6), language.megabytes)
		}
	}
	return nil
}

func (b *bench) vet(ctx context.Context) error {
	kubectl, err := b.findPeer(ctx, "kubectl")
	if err != nil {
		return err
	}
	ours := contender{name: "alchemy vet examples/shop", command: []string{b.alchemy, "vet", filepath.Join("examples", "shop")}}
	theirs := contender{name: "kubectl version --client", command: []string{kubectl, "version", "--client"}}
	// Such short runs are noisy, and cheap to repeat.
	results, err := b.timeInTurns(ctx, "Start-up, with ten runs a round", 10*b.rounds, ours, theirs)
	if err != nil {
		return err
	}
	atMost("vet, times kubectl's start-up", ratio(results[ours.name].time, results[theirs.name].time), 2)
	return nil
}
