package compiler_test

import (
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

func TestLimits(t *testing.T) {
	deep := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	for name, c := range map[string][2]string{
		"nesting":                {"params: {a: " + deep(200) + "}\n", "limit of 200 levels"},
		"nesting far past":       {"params: {a: " + deep(20000) + "}\n", "limit of 200 levels"},
		"nesting in JSON":        {"-- alchemy.json --\n" + deep(201), "limit of 200 levels"},
		"nesting far past, JSON": {"-- alchemy.json --\n" + deep(20000), "limit of 200 levels"},
		"nesting in CUE":         {cueHead + "params: a: " + deep(200), "limit of 200 levels"},
		"nesting by aliases":     {"params:\n  a0: &a0 x\n" + chain(300, "  a%[1]d: &a%[1]d [*a%[2]d]\n"), "limit of 200 levels"},
		"alias bomb":             {"params:\n  a0: &a0 x\n" + chain(99, "  a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n"), "limit of 64 MiB"},
		"merge bomb":             {"params:\n  a0: &a0 {x: x}\n" + chain(99, "  a%[1]d: &a%[1]d {l: {<<: *a%[2]d}, r: {<<: *a%[2]d}}\n"), "limit of 64 MiB"},
		"bomb in CUE":            {cueHead + "_a0: [\"x\"]\n" + chain(40, "_a%[1]d: [_a%[2]d, _a%[2]d]\n") + "params: a: _a40\n", "limit of 64 MiB"},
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
