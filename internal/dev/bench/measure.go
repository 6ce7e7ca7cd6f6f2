package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const stopwatchArgument = "-stopwatch"

// sample is the cost of one run.
type sample struct {
	time     time.Duration
	requests int
	// memory is in bytes, and 0 where it is not known.
	memory int64
}

// summary has the median time and requests, and the highest memory.
func summary(samples []sample) sample {
	var times []time.Duration
	var requests []int
	var memory int64
	for _, s := range samples {
		times, requests, memory = append(times, s.time), append(requests, s.requests), max(memory, s.memory)
	}
	return sample{median(times), median(requests), memory}
}

func median[T ~int | ~int64](values []T) T {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// measure runs a program, away from the user's kubeconfig, git settings and caches, and returns its standard output too.
//
// Linux counts a parent's peak memory into its child's. This process grows with the objects that it checks,
// so a fresh copy of it starts the program and holds the stopwatch.
func (b *bench) measure(ctx context.Context, program string, args ...string) (sample, []byte, error) {
	self, err := os.Executable()
	if err != nil {
		return sample{}, nil, err
	}
	report := filepath.Join(b.dir, "stopwatch")
	cmd := exec.CommandContext(ctx, self, append([]string{stopwatchArgument, report, program}, args...)...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+b.kubeconfig(), "ALCHEMY_STAGE=default", "KUBECACHEDIR="+filepath.Join(b.dir, "cache"),
		"HELM_CONFIG_HOME="+b.dir, "HELM_CACHE_HOME="+b.dir, "HELM_DATA_HOME="+b.dir, "XDG_CACHE_HOME="+filepath.Join(b.dir, "cache"),
		"GIT_CONFIG_GLOBAL="+os.DevNull)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return sample{}, nil, fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, &stderr)
	}
	reading, err := os.ReadFile(report)
	if err != nil {
		return sample{}, nil, err
	}
	var s sample
	_, err = fmt.Sscan(string(reading), &s.time, &s.memory)
	return s, stdout.Bytes(), err
}

func stopwatch(report string, command []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	withWorkers := watchWorkers(cmd.Process.Pid)
	if err := cmd.Wait(); err != nil {
		return err
	}
	took := time.Since(start)
	return os.WriteFile(report, fmt.Appendln(nil, took.Nanoseconds(), max(peakMemory(cmd.ProcessState), withWorkers())), 0o600)
}

// contender is a command that changes nothing, and the number of objects that it must print, if any.
type contender struct {
	name    string
	command []string
	objects int
}

// timeInTurns runs each command once to warm up and to check its output, then in turns, and prints what each cost.
func (b *bench) timeInTurns(ctx context.Context, title string, rounds int, commands ...contender) (map[string]sample, error) {
	samples := map[string][]sample{}
	for round := range rounds + 1 {
		for _, c := range commands {
			s, output, err := b.measure(ctx, c.command[0], c.command[1:]...)
			if err != nil {
				return nil, err
			}
			if round > 0 {
				samples[c.name] = append(samples[c.name], s)
			} else if c.objects > 0 {
				if _, err := parseExactly(output, c.objects); err != nil {
					return nil, fmt.Errorf("%s: %w", c.name, err)
				}
			}
		}
	}
	results := map[string]sample{}
	t := newTable(title, "", "time", "memory")
	for _, c := range commands {
		s := summary(samples[c.name])
		results[c.name] = s
		t.row(c.name, seconds(s.time), megabytes(s.memory))
	}
	return results, t.print()
}
