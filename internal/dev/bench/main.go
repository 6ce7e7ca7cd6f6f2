// Command bench measures the whole alchemy binary beside kubectl, Helm and helmfile. Run it from the top of the checkout.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	suites = map[string]func(*bench, context.Context) error{
		"apply": (*bench).apply, "scale": (*bench).scale, "build": (*bench).build, "deletes": (*bench).deletes,
		"chart": (*bench).chart, "install": (*bench).install, "vet": (*bench).vet, "stages": (*bench).stages, "serve": (*bench).serve,
		"helmfile": (*bench).helmfile, "sources": (*bench).sources, "diff": (*bench).diff,
	}
	measuredSuites = []string{"apply", "scale", "build", "chart", "install", "vet", "stages", "deletes", "helmfile", "sources", "diff"}
	allTools       = []string{"alchemy", "kubectl", "helm", "floor"}
)

// bench is one run's settings.
type bench struct {
	suites, tools []string
	delays        []time.Duration
	rounds        int
	// size is 0 for each suite's own default.
	size               int
	alchemy, chartPath string
	// valuesPath and change are the install suite's.
	valuesPath, change string
	// dir holds all that the run writes.
	dir string
}

func main() {
	var err error
	if len(os.Args) > 1 && os.Args[1] == stopwatchArgument {
		err = stopwatch(os.Args[2], os.Args[3:])
	} else {
		err = run(os.Args[1:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	b, err := parseFlags(args)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.dir, err = os.MkdirTemp("", "alchemy-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.alchemy, err = b.findAlchemy(ctx); err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, rounds: %d. Each figure is a median, but memory is the highest seen.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), b.rounds)
	for _, name := range b.suites {
		if err := suites[name](b, ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func parseFlags(args []string) (*bench, error) {
	b := &bench{}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	suiteList := flags.String("suite", "apply", "any of "+strings.Join(measuredSuites, ",")+"; all; or serve, which keeps a server and stacks for profiling")
	toolList := flags.String("tools", strings.Join(allTools, ","), "who takes part in the apply suite")
	delayList := flags.String("delay", "0ms,25ms", "the times to add to each round trip")
	flags.IntVar(&b.rounds, "rounds", 5, "how often to measure each case")
	flags.IntVar(&b.size, "size", 0, "resources for apply and serve (100) and build (1000), objects for scale (1000), templates for chart (300) and sources (50), stages for stages (24), charts for deletes and helmfile (30)")
	flags.StringVar(&b.alchemy, "alchemy", "", "the alchemy program to measure (default: build ./cmd/alchemy)")
	flags.StringVar(&b.chartPath, "chart", "", "the chart for the chart and install suites (default: a generated one)")
	flags.StringVar(&b.valuesPath, "values", "", "a values file for the install suite's chart")
	flags.StringVar(&b.change, "change", "logLevel=debug", "the value that the install suite changes, as for helm --set")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if b.rounds < 1 || b.size < 0 {
		return nil, errors.New("-rounds and -size must be positive")
	}
	if b.suites = strings.Split(*suiteList, ","); *suiteList == "all" {
		b.suites = measuredSuites
	}
	for _, name := range b.suites {
		if suites[name] == nil {
			return nil, fmt.Errorf("unknown suite %q: the suites are %v and serve", name, measuredSuites)
		}
	}
	b.tools = strings.Split(*toolList, ",")
	for _, name := range b.tools {
		if !slices.Contains(allTools, name) {
			return nil, fmt.Errorf("unknown tool %q: the tools are %v", name, allTools)
		}
	}
	for text := range strings.SplitSeq(*delayList, ",") {
		delay, err := time.ParseDuration(text)
		if err != nil || delay < 0 {
			return nil, fmt.Errorf("-delay %q is not a time such as 25ms", text)
		}
		b.delays = append(b.delays, delay)
	}
	return b, nil
}

func progress(text string) { fmt.Fprintln(os.Stderr, "...", text) }
