package compiler_test

import (
	"math"
	"os"
	"os/exec"
	"runtime/debug"
	"testing"

	_ "github.com/alchemy/alchemy/applier" //nolint:depguard // the test is about importing it
)

func TestImportingLeavesTheGarbageCollectorAlone(t *testing.T) {
	// The test runs again in a process whose environment sets neither.
	const marker = "ALCHEMY_TEST_DEFAULT_GC"
	if os.Getenv(marker) == "" {
		again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), marker+"=1", "GOGC=", "GOMEMLIMIT=")
		if output, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	equal(t, debug.SetGCPercent(100), 100)
	equal(t, debug.SetMemoryLimit(-1), int64(math.MaxInt64))
}
