package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/strvals"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// installSteps are taken in this order. The target says how many times faster than Helm 4 Alchemy must be at 25 ms.
var installSteps = []struct {
	name    string
	changed bool
	target  float64
}{{"first apply", false, 2}, {"nothing changed", false, 50}, {"one value changed", true, 10}}

// release is a chart with one set of values, in the form that each tool takes.
type release struct {
	commands map[string][]string
	objects  []unstructured.Unstructured
}

// install takes a chart with large CRDs through its first three applies, beside Helm 4.
func (b *bench) install(ctx context.Context) error {
	releases, err := b.releases(ctx)
	if err != nil {
		return err
	}
	tools := []string{"alchemy", "helm4"}
	for _, delay := range b.delays {
		turns := map[string][][]sample{}
		for round := range b.rounds {
			for i := range tools {
				tool := tools[(round+i)%len(tools)]
				progress(fmt.Sprintf("%s, round %d of %d: %s", delay, round+1, b.rounds, tool))
				costs, err := b.installOnce(ctx, tool, releases, delay)
				if err != nil {
					return err
				}
				turns[tool] = append(turns[tool], costs)
			}
		}
		title := fmt.Sprintf("A chart of %d objects, %s added to each round trip", len(releases[0].objects), delay)
		if err := reportInstall(title, delay, byStep(turns["alchemy"]), byStep(turns["helm4"])); err != nil {
			return err
		}
	}
	return nil
}

// releases has one for each step. Hooks are left out on both sides, since no pod runs.
func (b *bench) releases(ctx context.Context) ([]release, error) {
	helm, err := b.findPeer(ctx, "helm4")
	if err != nil {
		return nil, err
	}
	generated, err := b.write("operator-chart", operatorChart())
	if err != nil {
		return nil, err
	}
	chart, err := filepath.Abs(cmp.Or(b.chartPath, generated))
	if err != nil {
		return nil, err
	}
	var releases []release
	for n, step := range installSteps {
		values, err := b.chartValues(step.changed)
		if err != nil {
			return nil, err
		}
		stack := stackHeader + fmt.Sprintf("  bench: {kind: HelmChart, chart: %q, valuesFiles: [values.yaml], hooks: false}\n", chart)
		dir, err := b.write(fmt.Sprint("release-", n), map[string]string{"alchemy.yaml": stack, "values.yaml": values})
		if err != nil {
			return nil, err
		}
		common := []string{"bench", chart, "--namespace", namespace, "--values", filepath.Join(dir, "values.yaml"), "--no-hooks"}
		_, rendered, err := b.measure(ctx, helm, append([]string{"template", "--include-crds"}, common...)...)
		if err != nil {
			return nil, err
		}
		r := release{commands: map[string][]string{
			"alchemy": {b.alchemy, "apply", "--yes", "-f", dir},
			"helm4":   append([]string{helm, "upgrade", "--install"}, common...),
		}}
		if r.objects, err = parse(rendered); err != nil {
			return nil, err
		}
		releases = append(releases, r)
	}
	return releases, nil
}

func (b *bench) chartValues(changed bool) (_ string, err error) {
	values := chartutil.Values{}
	if b.valuesPath != "" {
		if values, err = chartutil.ReadValuesFile(b.valuesPath); err != nil {
			return "", err
		}
	}
	if changed {
		if err := strvals.ParseInto(b.change, values); err != nil {
			return "", fmt.Errorf("-change: %w", err)
		}
	}
	return values.YAML()
}

// installOnce has a server to itself, since one that has served a CRD before is quicker with it.
func (b *bench) installOnce(ctx context.Context, tool string, releases []release, delay time.Duration) ([]sample, error) {
	s, err := b.startServer(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	s.relay.setDelay(delay)
	var costs []sample
	for n, r := range releases {
		if err := s.awaitIdle(ctx); err != nil {
			return nil, err
		}
		cost, err := s.counted(ctx, func() (sample, error) {
			cost, _, err := b.measure(ctx, r.commands[tool][0], r.commands[tool][1:]...)
			return cost, err
		})
		if err == nil {
			err = s.holdsRelease(ctx, r.objects, releases[0].objects, installSteps[n].changed)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, %s: %w", tool, installSteps[n].name, err)
		}
		costs = append(costs, cost)
	}
	return costs, nil
}

func reportInstall(title string, delay time.Duration, alchemy, helm []sample) error {
	t := newTable(title, "", "", "time", "requests", "memory")
	for n, step := range installSteps {
		t.row(step.name, "alchemy", seconds(alchemy[n].time), strconv.Itoa(alchemy[n].requests), megabytes(alchemy[n].memory))
		t.row(step.name, "helm 4", seconds(helm[n].time), strconv.Itoa(helm[n].requests), megabytes(helm[n].memory))
	}
	if err := t.print(); err != nil || delay != 25*time.Millisecond {
		return err
	}
	for n, step := range installSteps {
		atLeast(step.name+", times faster than Helm 4", ratio(helm[n].time, alchemy[n].time), step.target)
	}
	if theirs := summary(helm).memory; theirs > 0 {
		atMost("peak memory, times Helm 4", ratio(summary(alchemy).memory, theirs), 1.5)
	}
	return nil
}
