package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/schema"
)

// planner is what plan and apply share, so that both work out the same changes.
type planner struct {
	*session
	stack   stackFlags
	cluster clusterFlags
	stages  stagesFlags
	// planFile is the saved plan to use in place of the stack's files.
	planFile string
}

func newPlanCommand(term *ui.Terminal) *cli.Command {
	p := &planner{session: newSession(term)}
	p.output = newReviewFormat()
	var exitOnChanges bool
	return &cli.Command{
		Name:        "plan",
		Usage:       "Show what apply would do, field by field",
		Description: "It changes nothing, and exits 1 if apply would refuse the changes or fail.",
		UsageText:   "alchemy plan --stage prod --set tag=2.9",
		Flags:       p.flags(exitCodeFlag(&exitOnChanges)),
		Action: func(c *cli.Context) error {
			differs, err := p.show(c)
			if err == nil && exitOnChanges && differs {
				return errDifferences
			}
			return err
		},
	}
}

// flags puts a command's own flags among the shared ones.
func (p *planner) flags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(p.stack.flags(), p.stages.flags(), []cli.Flag{
		&cli.StringFlag{Name: "plan", Destination: &p.planFile, TakesFile: true, Usage: "a saved plan: the `FILE` that build -o json wrote, in place of -f"},
		onlyFlag(&p.only),
		p.detailFlag(),
		failOnFlag(&p.options.Refuse),
	}, own, []cli.Flag{
		switchFlag("force", &p.options.Force, "apply every resource, changed or not"),
		&cli.StringSliceFlag{Name: "rotate", Destination: &p.rotate, Usage: "generate new passwords for the chart `ID`"},
	}, p.changeFlags(), p.cluster.flags(), []cli.Flag{p.addressTimeoutFlag()}, p.session.flags())
}

// load compiles the stack, or reads the saved plan.
func (p *planner) load(ctx context.Context) (*schema.Plan, error) {
	if p.planFile == "" {
		return p.stack.compile(ctx, p.term)
	}
	if p.stack.path != "" || len(p.stack.set.Value()) > 0 {
		return nil, errors.New("--plan reads no stack file, so it cannot go with -f or --set")
	}
	file, err := os.Open(p.planFile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, schema.MaxPlanSize+1))
	if err != nil {
		return nil, err
	}
	plan, err := compiler.ReadPlan(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n--plan takes the output of `alchemy build -o json`", p.planFile, err)
	}
	if p.stack.stage != "" && p.stack.stage != plan.Stage {
		return nil, fmt.Errorf("%s was built for the stage %q, not for %q", p.planFile, plan.Stage, p.stack.stage)
	}
	return plan, nil
}

// deployed is the flags by which another command finds the same deployment.
func (p *planner) deployed(plan *schema.Plan) deployedFlags {
	if p.planFile == "" {
		return deployedFlags{stack: p.stack, cluster: p.cluster, found: &plan.Stack}
	}
	deployed := deployedFlags{stack: stackFlags{stage: plan.Stage}, cluster: p.cluster, name: plan.Name, namespace: plan.State.Namespace}
	deployed.cluster.context = cmp.Or(plan.State.Cluster.Context, p.cluster.context)
	return deployed
}

// show prints the changes, reports whether there are any, and fails if an apply of them would.
func (p *planner) show(c *cli.Context) (differs bool, err error) {
	if p.stages.patterns != "" {
		return p.showStages(c)
	}
	plan, err := p.load(c.Context)
	if err != nil {
		return false, err
	}
	var changes *applier.Changes
	p.use(c.Context, p.deployed(plan), "", func(a *applier.Applier) { changes, err = a.Plan(c.Context, plan) })
	if err != nil {
		return false, err
	}
	return !changes.Empty(), p.preview("apply", changes)
}

// preview prints changes that are not to be made, and fails if the command would.
func (s *session) preview(command string, changes *applier.Changes) error {
	if !s.output.isJSON() {
		s.term.Plan(changes, s.view())
	} else if err := s.term.JSON(changes); err != nil {
		return err
	}
	if err := changes.Check(command); err != nil {
		return err
	}
	if expected := s.options.Expect; !changes.Meets(expected) {
		return fmt.Errorf("the digest of these changes is %s, not the expected %s", changes.Digest, expected)
	}
	return nil
}
