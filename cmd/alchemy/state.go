package main

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/state/inventory"
	"github.com/alchemy/alchemy/schema"
)

func newStateCommand(term *ui.Terminal) *cli.Command {
	return &cli.Command{
		Name:        "state",
		Usage:       "List the deployed stacks, show a state, or move or forget resources",
		Subcommands: []*cli.Command{newStateListCommand(term), newStateShowCommand(term), newStateMoveCommand(term), newStateForgetCommand(term)},
	}
}

func newStateListCommand(term *ui.Terminal) *cli.Command {
	var deployed deployedFlags
	output := newReportFormat()
	return &cli.Command{
		Name:  "list",
		Usage: "List the stacks in a cluster, each with its latest revision",
		Description: "The cluster is the one with the state of the stack in -f or in this folder, or else the kubeconfig's. " +
			"--stack and --state-namespace narrow the list.",
		UsageText: "alchemy state list --context prod",
		Flags:     append(deployed.flags(), output.flag()),
		Action: func(c *cli.Context) error {
			usual, err := deployed.listedState(c.Context, term)
			if err != nil {
				return err
			}
			found, err := inventory.List(c.Context, usual, deployed.namespace, deployed.cluster.inventoryOptions(term))
			if err != nil {
				return err
			}
			found = slices.DeleteFunc(found, func(s inventory.Summary) bool { return deployed.name != "" && s.Stack != deployed.name })
			if output.isJSON() {
				return term.JSON(map[string][]inventory.Summary{"stacks": orEmpty(found)})
			}
			term.Stacks(found, time.Now())
			return nil
		},
	}
}

// listedState is where the stack at hand keeps its state. With none at hand, or with
// flags that name a stack or a context in its place, it is the kubeconfig's cluster.
func (f *deployedFlags) listedState(ctx context.Context, term *ui.Terminal) (schema.StateLocation, error) {
	fallback := schema.StateLocation{Namespace: "default"}
	implied := f.stack.path == ""
	if implied && (f.name != "" || f.cluster.context != "") {
		return fallback, nil
	}
	stack, err := compiler.Locate(ctx, f.stack.file(), f.stack.options(term))
	if implied && errors.Is(err, compiler.ErrNoStack) {
		return fallback, nil
	}
	if err != nil && f.stack.stage == "" {
		if shared, found := f.stack.sharedState(ctx, term); found {
			return shared, nil
		}
	}
	return stack.State, err
}

// sharedState is the first stage's state location, if every stage keeps its state in the same cluster.
// With it, a stack that has no default stage needs no --stage to name that cluster.
func (f *stackFlags) sharedState(ctx context.Context, term *ui.Terminal) (first schema.StateLocation, found bool) {
	stages, err := compiler.Stages(ctx, f.file(), []string{"*"})
	if err != nil {
		return first, false
	}
	options := f.options(term)
	for _, stage := range stages {
		options.Stage = stage.Name
		stack, err := compiler.Locate(ctx, f.file(), options)
		if err != nil || found && !reflect.DeepEqual(stack.State.Cluster, first.Cluster) {
			return first, false
		}
		if !found {
			first, found = stack.State, true
		}
	}
	return first, found
}

func newStateShowCommand(term *ui.Terminal) *cli.Command {
	var deployed deployedFlags
	output := newReportFormat()
	return &cli.Command{
		Name:      "show",
		Usage:     "Show a stack's state, and the ids of its clusters",
		UsageText: "alchemy state show --stack shop",
		Flags:     append(deployed.flags(), output.flag()),
		Action: func(c *cli.Context) error {
			stack, err := deployed.open(c.Context, term)
			if err != nil {
				return err
			}
			if output.isJSON() {
				return term.JSON(stack.State)
			}
			term.State(stack.State)
			return nil
		},
	}
}

func newStateForgetCommand(term *ui.Terminal) *cli.Command {
	s := newSession(term)
	var (
		deployed deployedFlags
		old      bool
	)
	return &cli.Command{
		Name:        "forget",
		ArgsUsage:   "ID",
		Usage:       "Remove a resource from the state, and leave its objects in the cluster",
		Description: "It refuses a protected resource.",
		UsageText:   "alchemy state forget db",
		Flags: slices.Concat(
			[]cli.Flag{switchFlag("old", &old, "forget only the old objects that a replacement left behind"), s.yesFlag()},
			deployed.flags(), s.flags()),
		Action: func(c *cli.Context) error {
			stack, err := deployed.locate(c.Context, term)
			if err != nil {
				return err
			}
			id := c.Args().First()
			if !s.yes {
				if err := confirmForget(c.Context, term, &deployed, id, old); err != nil {
					return err
				}
			}
			var objects []applier.ObjectRef
			s.use(c.Context, deployed, "", func(a *applier.Applier) { objects, err = a.Forget(c.Context, stack, id, old) })
			if err != nil {
				return err
			}
			if s.output.isJSON() {
				return term.JSON(map[string][]applier.ObjectRef{"forgotten": orEmpty(objects)})
			}
			for _, object := range objects {
				term.Print("left in the cluster: " + object.String())
			}
			if old && len(objects) == 0 {
				term.Print(id + " has no old generation.")
			}
			term.Print("Nothing was deleted.")
			return nil
		},
	}
}

// confirmForget lists what would be orphaned, and asks.
func confirmForget(ctx context.Context, term *ui.Terminal, deployed *deployedFlags, id string, oldOnly bool) error {
	stack, err := deployed.open(ctx, term)
	if err != nil {
		return err
	}
	resource, err := stack.State.Resource(id)
	if err != nil {
		return err
	}
	for _, entry := range resource.Objects {
		if entry.Old || !oldOnly {
			term.Progress(entry.String() + " stays, and the stack no longer manages it")
		}
	}
	var clusters []string
	for _, label := range slices.Sorted(maps.Keys(stack.State.Clusters)) {
		clusters = append(clusters, stack.State.Clusters[label].Name+" ("+stack.State.Clusters[label].Server+")")
	}
	if oldOnly {
		id = "the old generation of " + id
	}
	return term.Confirm(ctx, question("Forget "+id+" in", stack.State.Stack, stack.State.Stage, clusters))
}
