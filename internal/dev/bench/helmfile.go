package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// helmfileTargets say, for each of applySteps, how many times faster than helmfile Alchemy must be at 25 ms.
var helmfileTargets = []float64{11, 80, 25}

// helmfile takes many small charts through applySteps, beside helmfile with Helm 4.
func (b *bench) helmfile(ctx context.Context) error {
	helm, err := b.findPeer(ctx, "helm4")
	if err != nil {
		return err
	}
	helmfile, err := b.findPeer(ctx, "helmfile")
	if err != nil {
		return err
	}
	s, err := b.startServer(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	tools := []string{"alchemy", "helmfile"}
	deployers := map[string]deployer{
		"alchemy": func(p product) (sample, error) {
			cost, _, err := b.measure(ctx, b.alchemy, "apply", "--yes", "-f", p.stack)
			return cost, err
		},
		// Unlike its apply, helmfile's sync needs no plugin. The charts have no dependencies to fetch.
		"helmfile": func(p product) (sample, error) {
			cost, _, err := b.measure(ctx, helmfile, "sync", "--skip-deps", "--helm-binary", helm, "-f", filepath.Join(p.stack, "helmfile.yaml"))
			return cost, err
		},
	}
	size := cmp.Or(b.size, 30)
	products, err := b.chartProducts(ctx, size)
	if err != nil {
		return err
	}
	warmUp, err := b.chartProducts(ctx, 1)
	if err != nil {
		return err
	}
	return b.compete(ctx, s, tools, deployers, warmUp, products, func(delay time.Duration, turns map[string][][]sample) error {
		return reportHelmfile(size, delay, byStep(turns["alchemy"]), byStep(turns["helmfile"]))
	})
}

// chartProducts has a stack and a helmfile of the same releases for each step.
func (b *bench) chartProducts(ctx context.Context, size int) ([]product, error) {
	var products []product
	for _, step := range applySteps {
		files := map[string]string{"alchemy.yaml": stackHeader, "helmfile.yaml": "helmDefaults: {createNamespace: false}\nreleases:\n"}
		for i := range size {
			name, tag := fmt.Sprint("app", i), 1
			if i < step.changed {
				tag = 2
			}
			for path, text := range smallChart(name) {
				files[name+"/"+path] = text
			}
			values := fmt.Sprintf(`{image: {tag: "%d"}}`, tag)
			files["alchemy.yaml"] += fmt.Sprintf("  %s: {kind: HelmChart, chart: ./%[1]s, values: %s}\n", name, values)
			files["helmfile.yaml"] += fmt.Sprintf("- {name: %s, chart: ./%[1]s, namespace: %s, values: [%s]}\n", name, namespace, values)
		}
		dir, err := b.write(fmt.Sprintf("%d-charts-%d-changed", size, step.changed), files)
		if err != nil {
			return nil, err
		}
		_, built, err := b.measure(ctx, b.alchemy, "build", "-f", dir)
		if err != nil {
			return nil, err
		}
		objects, err := parseExactly(built, size*len(resources))
		if err != nil {
			return nil, err
		}
		products = append(products, product{stack: dir, objects: objects})
	}
	return products, nil
}

// smallChart has a Deployment, a Service and a ServiceAccount. The name keeps it from being a copy of another chart.
func smallChart(name string) map[string]string {
	files := largeChart(0)
	files["Chart.yaml"] = strings.Replace(chartFile, "bench", name, 1)
	files["templates/app.yaml"] = strings.ReplaceAll(appTemplate, "appNUMBER", name)
	files["templates/account.yaml"] = strings.ReplaceAll(templateOf("v1", "ServiceAccount", ""), "NUMBER", name)
	return files
}

func reportHelmfile(size int, delay time.Duration, alchemy, helmfile []sample) error {
	t := newTable(fmt.Sprintf("%d small charts, %s added to each round trip", size, delay), "", "", "time", "requests")
	for n, step := range applySteps {
		t.row(step.name, "alchemy", seconds(alchemy[n].time), strconv.Itoa(alchemy[n].requests))
		t.row(step.name, "helmfile sync", seconds(helmfile[n].time), strconv.Itoa(helmfile[n].requests))
	}
	if err := t.print(); err != nil || delay != 25*time.Millisecond {
		return err
	}
	for n, step := range applySteps {
		atLeast(step.name+", times faster than helmfile", ratio(helmfile[n].time, alchemy[n].time), helmfileTargets[n])
	}
	return nil
}
