package compiler_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/compiler"
)

// chain repeats a line, giving it its own number and the one before.
func chain(count int, format string) string {
	var text strings.Builder
	for i := 1; i <= count; i++ {
		fmt.Fprintf(&text, format, i, i-1)
	}
	return text.String()
}

// doublingKinds is a stack in which each resource's output is that of the one before, twice.
func doublingKinds(first string) string {
	return "kinds: [./k]\noutputs: {o: \"${a60.o}\"}\n" + head + "  a0: {kind: K, x: \"" + first + "\"}\n" + chain(60, "  a%[1]d: {kind: K, x: \"${a%[2]d.o}\"}\n") +
		"-- k/k.cue --\n#K: {input: x: string, resources: {}, outputs: o: input.x + input.x}\n"
}

// Each of these would take 2^60 steps if an output were worked out at each use.
func TestEachOutputIsWorkedOutOnce(t *testing.T) {
	equal(t, string(build(t, doublingKinds(""), compiler.Options{}).resource("stack").Outputs["o"].Value), `""`)
	refused(t, head+"  a0: {kind: Job, image: x, env: {A: \"${a60.name}\"}}\n"+
		chain(60, "  a%[1]d: {kind: Job, image: x, name: \"${a%[2]d.name}${a%[2]d.name}\"}\n"), compiler.Options{}, "resources.a5.name")
}

func TestVetGrowsInProportionToTheStages(t *testing.T) {
	allocations := func(stages int) float64 {
		dir := folder(t, head+"  {}\nstages:\n  s0: {}\n"+chain(stages, "  s%[1]d: {after: [s%[2]d]}\n"))
		return testing.AllocsPerRun(1, func() {
			if _, err := compiler.Vet(t.Context(), dir, compiler.Options{}); err != nil {
				t.Fatal(err)
			}
		})
	}
	if few, many := allocations(100), allocations(400); many > 5*few {
		t.Errorf("100 stages take %.0f allocations, and 400 take %.0f", few, many)
	}
}

func TestLimits(t *testing.T) {
	deep := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	for name, c := range map[string][2]string{
		"nesting":                {"params: {a: " + deep(200) + "}\n", "limit of 200 levels"},
		"nesting far past":       {"params: {a: " + deep(20000) + "}\n", "limit of 200 levels"},
		"nesting in JSON":        {"-- alchemy.json --\n" + deep(201), "limit of 200 levels"},
		"nesting far past, JSON": {"-- alchemy.json --\n" + deep(20000), "limit of 200 levels"},
		"nesting in CUE":         {cueHead + "params: a: " + deep(200), "limit of 200 levels"},
		"nesting by aliases":     {"params:\n  a0: &a0 x\n" + chain(300, "  a%[1]d: &a%[1]d [*a%[2]d]\n"), "limit of 200 levels"},
		"alias bomb":             {"params:\n  a0: &a0 x\n" + chain(99, "  a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n"), "limit of 4 million values"},
		"merge bomb":             {"params:\n  a0: &a0 {x: x}\n" + chain(99, "  a%[1]d: &a%[1]d {l: {<<: *a%[2]d}, r: {<<: *a%[2]d}}\n"), "limit of 4 million values"},
		"bomb in CUE":            {cueHead + "_a0: [\"x\"]\n" + chain(40, "_a%[1]d: [_a%[2]d, _a%[2]d]\n") + "params: a: _a40\n", "limit of 4 million values"},
		"doubling params":        {"params:\n  a0: x\n" + chain(40, "  a%[1]d: [\"${params.a%[2]d}\", \"${params.a%[2]d}\"]\n") + head + "  {}\n", "limit of 4 million values"},
		"nesting by params":      {"params:\n  a0: x\n" + chain(300, "  a%[1]d: [\"${params.a%[2]d}\"]\n") + head + "  {}\n", "limit of 200 levels"},
		"chain of params":        {"params:\n" + chain(10_001, "  a%[2]d: ${params.a%[1]d}\n") + "  a10001: x\n" + head + "  {}\n", "limit of 10000"},
		"doubling output":        {doublingKinds("x"), "limit of 64 MiB"},
		"bomb in a kind": {"kinds: [./k]\n" + head + chain(9, "  a%[1]d: {kind: K} # %[2]d\n") + "-- k/k.cue --\nimport \"strings\"\n_a0: [strings.Repeat(\"x\", 1000000)]\n" +
			chain(5, "_a%[1]d: [_a%[2]d, _a%[2]d]\n") + "#K: {input: {}, resources: main: a: _a5}\n", "kinds expand the stack past the limit of 256 MiB"},
		"doubling reference": {head + "  a0: {kind: Job, image: x}\n" +
			chain(99, "  a%[1]d: {kind: Job, image: \"${a%[2]d.image}${a%[2]d.image}\"}\n"), "limit of 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			equal(t, len(refused(t, c[0], compiler.Options{}, c[1])), 1)
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 2<<30 {
				t.Errorf("allocated %d MiB", (after.TotalAlloc-before.TotalAlloc)>>20)
			}
		})
	}
	build(t, "params: {a: "+deep(198)+"}\n"+head+"  {}\n")
}

func TestFileSizeLimit(t *testing.T) {
	for _, name := range []string{"alchemy.yaml", "alchemy.cue"} {
		dir := folder(t, "-- "+name+" --\n")
		if err := os.Truncate(filepath.Join(dir, name), 64<<20+1); err != nil {
			t.Fatal(err)
		}
		if _, err := compiler.Compile(t.Context(), dir, compiler.Options{}); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestObjectLimit(t *testing.T) {
	text := head + "  a0: &a {kind: Job, image: x}\n" + chain(50_001, "  a%[1]d: *a # %[2]d\n")
	equal(t, len(refused(t, text, compiler.Options{}, "more objects than the limit of 100000")), 1)
}

func TestRunawayKustomizations(t *testing.T) {
	const stack = head + "  a: {kind: ManifestSet, path: k0}\n"
	bases := chain(30, "-- k%[2]d/kustomization.yaml --\nresources: [../k%[1]d, ../k%[1]d]\n") + "-- k30/kustomization.yaml --\nresources: []\n"
	equal(t, len(refused(t, stack+bases, compiler.Options{}, "the number of kustomizations is past the limit of 5000")), 1)

	// Each replacement copies a map into itself.
	t.Setenv("ALCHEMY_LIMIT_MIB", "64")
	replacements := chain(40, "- {source: {kind: T, fieldPath: spec}, targets: [{select: {kind: T}, fieldPaths: [spec.a%[1]d], options: {create: true}}]} # %[2]d\n")
	refused(t, stack+"-- k0/t.yaml --\n{apiVersion: a/v1, kind: T, metadata: {name: t}, spec: {a: b}}\n-- k0/kustomization.yaml --\nresources: [t.yaml]\nreplacements:\n"+replacements,
		compiler.Options{}, "went past the limit of 64 MiB of memory")
}

func TestRunawayChartDependencies(t *testing.T) {
	const stack = head + "  a: {kind: HelmChart, chart: ./c0}\n"
	dependency := func(alias string) string {
		return `{name: c%[1]d, version: 1.0.0, repository: "file://../c%[1]d", alias: ` + alias + "}"
	}
	charts := chain(30, "-- c%[2]d/Chart.yaml --\n{apiVersion: v2, name: c%[2]d, version: 1.0.0, dependencies: ["+dependency("a")+", "+dependency("b")+"]}\n")
	refused(t, stack+charts+"-- c30/Chart.yaml --\n{apiVersion: v2, name: c30, version: 1.0.0}\n", compiler.Options{}, "the chart is past the limit of 1000 charts")

	// Each archive holds four copies of the one before.
	var archive []byte
	for range 6 {
		files := map[string][]byte{"c/Chart.yaml": []byte("{apiVersion: v2, name: c, version: 1.0.0}")}
		for n := 0; n < 4 && archive != nil; n++ {
			files[fmt.Sprintf("c/charts/%d.tgz", n)] = archive
		}
		archive = tgz(t, files)
	}
	dir := folder(t, head+"  a: {kind: HelmChart, chart: ./c.tgz}\n")
	if err := os.WriteFile(filepath.Join(dir, "c.tgz"), archive, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := compiler.Compile(t.Context(), dir, compiler.Options{}); err == nil || !strings.Contains(err.Error(), "limit of 1000 charts") {
		t.Errorf("got %v", err)
	}
}

func tgz(t *testing.T, files map[string][]byte) []byte {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	out := tar.NewWriter(zipped)
	for name, data := range files {
		err := out.WriteHeader(&tar.Header{Name: name, Size: int64(len(data)), Mode: 0o600})
		_, writeErr := out.Write(data)
		equal(t, errors.Join(err, writeErr), nil)
	}
	equal(t, errors.Join(out.Close(), zipped.Close()), nil)
	return archive.Bytes()
}
