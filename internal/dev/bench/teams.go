package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
)

const (
	benchKind = `package kinds

#Service: {
	id: string
	input: {image!: string, replicas: *2 | int & >=1, env: [string]: string}
	resources: {
		main: {kind: "Deployment", image: input.image, replicas: input.replicas, env: input.env, resources: limits: memory: "64Mi"}
		if input.replicas > 1 {
			pdb: {kind: "Manifest", manifest: {
				apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata: name: id
				spec: {maxUnavailable: 1, selector: matchLabels: "app.kubernetes.io/name": id}
			}}
		}
	}
	outputs: url: "${\(id).internalUrl}"
}
`
	benchPolicy = `package policy

rules: "has-limits": {
	match: kind: "Deployment" | "StatefulSet"
	require: spec: template: spec: containers: [...{resources: limits: memory: string}]
}
`
)

// linkedKinds is linkedYAML with a user's kind, which adds a disruption budget, and a policy.
func linkedKinds(size int) map[string]string {
	stack := strings.NewReplacer("kind: Deployment", "kind: Service", ".internalUrl", ".url").Replace(linkedYAML(size)["alchemy.yaml"])
	return map[string]string{"alchemy.yaml": "kinds: [./kinds]\npolicies: [./policy]\n" + stack, "kinds/service.cue": benchKind, "policy/limits.cue": benchPolicy}
}

// stages plans a small stack in one stage, and in many. They share one server.
func (b *bench) stages(ctx context.Context) error {
	const apps, target = 3, 5
	count := cmp.Or(b.size, 24)
	s, err := b.startServer(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	if err := b.addContexts(count); err != nil {
		return err
	}
	stack := "params: {tag: '1'}\nstages:\n"
	for i := range count {
		stack += fmt.Sprintf("  s%d: {cluster: {context: s%[1]d}}\n", i)
	}
	stack += stackHeader
	for i := range apps {
		stack += fmt.Sprintf("  app%d: {kind: Deployment, name: 'app%[1]d-${stack.stage}', image: 'example.test/app:${params.tag}'}\n", i)
	}
	dir, err := b.write("stages", map[string]string{"alchemy.yaml": stack})
	if err != nil {
		return err
	}
	if _, _, err := b.measure(ctx, b.alchemy, "apply", "--yes", "-f", dir, "--stages", "s*"); err != nil {
		return err
	}
	for _, delay := range b.delays {
		s.relay.setDelay(delay)
		for _, step := range [][2]string{{"nothing changed", "tag=1"}, {"every image changed", "tag=2"}} {
			plan := []string{b.alchemy, "plan", "-f", dir, "--set", step[1]}
			one := contender{name: "1 stage", command: append(slices.Clone(plan), "--stage", "s0")}
			all := contender{name: fmt.Sprint(count, " stages"), command: append(slices.Clone(plan), "--stages", "s*")}
			results, err := b.timeInTurns(ctx, fmt.Sprintf("plan of %d Deployment resources, %s, %s added to each round trip", apps, step[0], delay), b.rounds, one, all)
			if err != nil {
				return err
			}
			if delay > 0 {
				atMost("times one stage", ratio(results[all.name].time, results[one.name].time), target)
			}
		}
	}
	return nil
}

// addContexts gives each stage a context.
func (b *bench) addContexts(count int) error {
	config, err := clientcmd.LoadFromFile(b.kubeconfig())
	if err != nil {
		return err
	}
	for i := range count {
		config.Contexts[fmt.Sprint("s", i)] = config.Contexts[config.CurrentContext]
	}
	return clientcmd.WriteToFile(*config, b.kubeconfig())
}
