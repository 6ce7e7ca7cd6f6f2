//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/alchemy/alchemy/internal/dev/docs"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// shopUpgrade edits examples/shop: it scales the front end, changes a setting and drops the nightly job.
var shopUpgrade = strings.NewReplacer(
	"replicas: 2", "replicas: 4",
	"currency: EUR", "currency: USD",
	"    schedule:", "    enabled: false\n    schedule:",
)

// TestDocsPlanPicture draws the README's picture from what the binary prints on a terminal.
func TestDocsPlanPicture(t *testing.T) {
	testcluster.SkipIfShort(t)
	moveHome(t)
	defer alchemy(t, "sandbox", "down")
	alchemy(t, "apply", "--sandbox", "--yes", "-f", "../../examples/shop")

	dir := t.TempDir()
	stack, err := os.ReadFile("../../examples/shop/alchemy.yaml")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "alchemy.yaml"), []byte(shopUpgrade.Replace(string(stack))), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	plan := exec.CommandContext(t.Context(), "alchemy", "plan", "--sandbox")
	plan.Dir, plan.Env = dir, append(os.Environ(), "TERM=xterm", "NO_COLOR=")
	var problems strings.Builder
	plan.Stderr = &problems
	screen, err := pty.StartWithSize(plan, &pty.Winsize{Cols: 100, Rows: 50})
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	printed, _ := io.ReadAll(screen) // on Linux, the end is an error
	if err := plan.Wait(); err != nil || !strings.Contains(string(printed), "What can hurt") {
		t.Fatalf("plan: %v\n%s%s", err, printed, &problems)
	}
	// The last line is cropped, since the digest covers the cluster's id, which is new in each sandbox.
	shown := regexp.MustCompile(`.*Digest:.*`).ReplaceAllString(string(printed), "")
	docs.CheckFile(t, "../../docs/plan.svg", docs.SVG("The plan for an upgrade of examples/shop", "$ alchemy plan --sandbox\n"+shown))
}
