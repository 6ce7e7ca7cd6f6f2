package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
)

const defaultParallelStages = 8

// stagesFlags pick several stages of a stack.
type stagesFlags struct {
	patterns string
	parallel int
}

func (f *stagesFlags) flags() []cli.Flag {
	return []cli.Flag{
		stagesFlag(&f.patterns),
		&cli.IntFlag{Name: "parallel-stages", Destination: &f.parallel, Value: defaultParallelStages, Usage: "with --stages, work on at most `N` stages at once"},
	}
}

// stageRun is one stage's part in a command that runs over several.
type stageRun struct {
	compiler.Stage
	term *ui.Stage
	err  error
	// skipped is why it never started.
	skipped string
}

// stageRuns is a command over several stages. Each has its own state, lock and history.
type stageRuns struct {
	term     *ui.Terminal
	runs     []*stageRun
	parallel int
	isJSON   bool
}

// open finds the stages that the flags pick.
func (f *stagesFlags) open(c *cli.Context, term *ui.Terminal) (*stageRuns, error) {
	for _, other := range []string{"--stage=", "--stack=", "--plan="} {
		if slices.ContainsFunc(wordsOf(c), func(word string) bool { return strings.HasPrefix(word, other) }) {
			return nil, fmt.Errorf("--stages picks from the stages of the stack's file, so it cannot go with %s", strings.TrimSuffix(other, "="))
		}
	}
	if f.parallel < 1 {
		return nil, errors.New("--parallel-stages must be at least 1")
	}
	stages, err := compiler.Stages(c.Context, cmp.Or(c.String("file"), "."), strings.Split(strings.ReplaceAll(f.patterns, " ", ""), ","))
	if err != nil {
		return nil, err
	}
	output := c.Generic("output").(*format)
	all := &stageRuns{term: term, parallel: f.parallel, isJSON: output.isJSON()}
	var names []string
	for _, stage := range stages {
		names = append(names, stage.Name)
	}
	for i, stageTerm := range term.Stages(names, !output.isText()) {
		all.runs = append(all.runs, &stageRun{Stage: stages[i], term: stageTerm})
	}
	return all, nil
}

// each does the work for every stage in parallel, in no order.
func (s *stageRuns) each(ctx context.Context, work func(*stageRun) error) {
	var group errgroup.Group
	group.SetLimit(s.parallel)
	for _, r := range s.runs {
		group.Go(func() error {
			if ctx.Err() != nil {
				r.skipped = "interrupted"
			} else {
				r.err = work(r)
			}
			return nil
		})
	}
	_ = group.Wait() // each stage has its own error
}

func (r *stageRun) status() applier.Status {
	switch {
	case r.skipped != "":
		return applier.Skipped
	case r.err != nil && !errors.Is(r.err, errDifferences):
		return applier.Failed
	}
	return applier.Done
}

// show prints what a stage has to say.
func (s *stageRuns) show(r *stageRun) {
	if !s.isJSON {
		r.term.Flush()
	}
	reportError(r.term.Terminal, r.err)
}

// end prints the JSON, with the digest if there is one, and gives the error of the worst stage.
func (s *stageRuns) end(digest string) (worst error) {
	report := struct {
		Stages []map[string]json.RawMessage `json:"stages"`
		Digest string                       `json:"digest,omitempty"`
	}{Digest: digest}
	for _, r := range s.runs {
		if r.status() != applier.Done {
			worst = errReported
		}
		worst = cmp.Or(worst, r.err)
		report.Stages = append(report.Stages, r.report())
	}
	if s.isJSON {
		return cmp.Or(s.term.JSON(report), worst)
	}
	return worst
}

// report is the stage's own JSON, if it got that far, with its name and how it ended.
func (r *stageRun) report() map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	_ = json.Unmarshal(r.term.Take(), &fields)
	set := func(name, text string) { fields[name], _ = json.Marshal(text) }
	set("stage", r.Name)
	switch {
	case r.skipped != "":
		set("skipped", r.skipped)
	case errors.Is(r.err, errReported):
		set("error", "it did not finish")
	case r.status() == applier.Failed:
		set("error", r.err.Error())
	}
	return fields
}

// overStages gives --stages to a command whose stages are independent: it runs once for each.
func overStages(build func(*ui.Terminal) *cli.Command, term *ui.Terminal) *cli.Command {
	var stages stagesFlags
	command := build(term)
	single := command.Action
	command.Flags = append(command.Flags, stages.flags()...)
	command.Action = func(c *cli.Context) error {
		if stages.patterns == "" {
			return single(c)
		}
		all, err := stages.open(c, term)
		if err != nil {
			return err
		}
		// The command-line library is for one goroutine at a time, so the words are all read first.
		actions := map[*stageRun]func() error{}
		for _, r := range all.runs {
			one := build(r.term.Terminal)
			action := one.Action
			one.Flags = append(one.Flags, new(stagesFlags).flags()...)
			one.Action = func(c *cli.Context) error {
				actions[r] = func() error { return action(c) }
				return nil
			}
			root := &cli.Command{Name: c.App.Name, Subcommands: []*cli.Command{one}}
			if err := runArranged(c.Context, term, root, slices.Insert(slices.Clone(wordsOf(c)), 2, "--stage="+r.Name)); err != nil {
				return err
			}
		}
		all.each(c.Context, func(r *stageRun) error { return actions[r]() })
		for _, r := range all.runs {
			all.show(r)
		}
		return all.end("")
	}
	return command
}
