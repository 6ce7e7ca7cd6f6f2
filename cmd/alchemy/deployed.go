package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/state/inventory"
	"github.com/alchemy/alchemy/schema"
)

// locate says which stack is meant and where its state is. Its resources need not compile.
func (f *deployedFlags) locate(ctx context.Context, term *ui.Terminal) (schema.Stack, error) {
	switch {
	case f.name == "" && f.namespace != "":
		return schema.Stack{}, errors.New("--state-namespace goes with --stack: a stack file says itself where its state is")
	case f.name == "":
		stack, err := compiler.Locate(ctx, f.stack.file(), f.stack.options(term))
		return stack, offerStackFlag(err)
	case f.stack.path != "" || len(f.stack.set.Value()) > 0:
		return schema.Stack{}, errors.New("--stack reads no stack file, so it cannot go with -f or --set")
	}
	stack := schema.Stack{
		Name:  f.name,
		Stage: cmp.Or(f.stack.stage, "default"),
		State: schema.StateLocation{Namespace: cmp.Or(f.namespace, "default")},
	}
	return stack, checkNames(stack.Name, stack.Stage, stack.State.Namespace)
}

// checkNames keeps a name that no stack can have from passing for a stack that is not deployed.
func checkNames(names ...string) error {
	for _, name := range names {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("%q cannot name a stack, a stage or a namespace: it must be at most 63 lower-case letters, digits or -", name)
		}
	}
	return nil
}

// offerStackFlag tells someone who has no checkout that they need none.
func offerStackFlag(err error) error {
	if errors.Is(err, compiler.ErrNoStack) {
		return fmt.Errorf("%w\nfor a stack that is deployed, --stack NAME needs no files, and `alchemy state list` gives the names", err)
	}
	return err
}

// planForHooks is the located stack, with the policies of its files.
func (f *deployedFlags) planForHooks(ctx context.Context, term *ui.Terminal) (*schema.Plan, error) {
	stack, err := f.locate(ctx, term)
	plan := &schema.Plan{Stack: stack}
	if f.name == "" {
		plan.CheckPolicies = compiler.Policies(f.stack.file(), f.stack.options(term))
	}
	return plan, err
}

// planToDestroy is planForHooks. If the stack's resources compile it has them too, so that what they retain is known.
func (f *deployedFlags) planToDestroy(ctx context.Context, term *ui.Terminal) (*schema.Plan, error) {
	located, err := f.planForHooks(ctx, term)
	if err == nil && f.name == "" {
		if plan, err := f.stack.inspect(ctx, term); err == nil {
			plan.CheckPolicies = located.CheckPolicies
			return plan, nil
		}
	}
	return located, err
}

// open reads the deployed stack's state.
func (f *deployedFlags) open(ctx context.Context, term *ui.Terminal) (*inventory.Inventory, error) {
	stack, err := f.locate(ctx, term)
	if err != nil {
		return nil, err
	}
	return inventory.Open(ctx, stack, f.cluster.inventoryOptions(term))
}

func (f *clusterFlags) inventoryOptions(term *ui.Terminal) inventory.Options {
	o := inventory.Options{
		Kubeconfig: f.kubeconfig, Context: f.context, Sandbox: f.sandbox, As: f.as, AsGroups: f.asGroups.Value(), RetryTimeout: f.retryTimeout,
		Progress: term.Progress, Warn: term.Warn,
	}
	if f.verbose {
		o.Trace = term.Trace
	}
	return o
}
