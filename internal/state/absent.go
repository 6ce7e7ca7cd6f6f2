package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// NotDeployed is the error for a stack that has no state in a namespace of the named cluster.
// If the user may list the states, it ends with the stack's other stages, or else with the other stacks.
func NotDeployed(ctx context.Context, client *kube.Client, cluster fmt.Stringer, namespace, stack, stage string) error {
	absent := fmt.Errorf("stack %s, stage %s, is not deployed: namespace %s of %s has no state for it", stack, stage, namespace, cluster)
	all, err := List(ctx, client, namespace)
	if err != nil {
		return absent
	}
	var stacks, stages []string
	for _, found := range all {
		stacks = append(stacks, found.Stack)
		if found.Stack == stack {
			stages = append(stages, found.Stage)
		}
	}
	what, names := "the stacks", stacks
	if len(stages) > 0 {
		what, names = "its stages", stages
	}
	slices.Sort(names)
	return fmt.Errorf("%w; %s there are: %s", absent, what, cmp.Or(strings.Join(slices.Compact(names), ", "), "none"))
}
