package main

import (
	"bytes"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/schema"
)

// alchemy runs a command in this process, and returns all that it printed.
func alchemy(t *testing.T, words ...string) string {
	t.Helper()
	var printed bytes.Buffer
	term := ui.New(nil, &printed, &printed)
	if err := run(t.Context(), term, words); err != nil {
		t.Fatalf("alchemy %s: %v\n%s", strings.Join(words, " "), err, &printed)
	}
	return printed.String()
}

// TestExamples takes each example through its life in a sandbox, as a newcomer would.
func TestExamples(t *testing.T) {
	testcluster.SkipIfShort(t)
	images := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer images.Close()
	moveHome(t)
	defer alchemy(t, "sandbox", "down")
	folders, err := os.ReadDir("../../examples")
	if err != nil || len(folders) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, folder := range folders {
		// The operator example needs its controller running, and has a test beside that.
		if !folder.IsDir() || folder.Name() == "operator" {
			continue
		}
		t.Run(folder.Name(), func(t *testing.T) {
			stack := []string{"-f", filepath.Join("../../examples", folder.Name())}
			if buildsImages(t, stack[1]) {
				stack = append(stack, "--set=registry="+images.Listener.Addr().String(), "--set=baseImage=scratch")
			}
			// An example may read the outputs of a stack in its folder platform.
			platform, last := filepath.Join(stack[1], "platform"), "No stacks"
			if _, err := os.Stat(platform); err == nil {
				alchemy(t, "apply", "--sandbox", "--yes", "-f", platform)
				defer alchemy(t, "destroy", "--sandbox", "--yes", "-f", platform)
				last = "platform"
			}
			for _, step := range []struct{ command, want string }{
				{"vet", ""},
				{"apply --sandbox --yes", "Applied "},
				{"plan --sandbox --exit-code", "No changes."},
				{"drift --sandbox", "No drift"},
				{"destroy --sandbox --yes", "Destroyed "},
				{"state list --sandbox", last},
			} {
				if printed := alchemy(t, append(strings.Fields(step.command), stack...)...); !strings.Contains(printed, step.want) {
					t.Errorf("%s does not say %q:\n%s", step.command, step.want, printed)
				}
			}
		})
	}
}

// moveHome keeps a test from the user's sandbox and credentials, but not from Go's build cache.
func moveHome(t *testing.T) {
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData", "DOCKER_CONFIG"} {
		t.Setenv(name, home)
	}
}

func buildsImages(t *testing.T, stack string) bool {
	plan, err := compiler.Compile(t.Context(), stack, compiler.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return slices.ContainsFunc(plan.Resources, func(r schema.Resource) bool { return r.Workload != nil && r.Workload.Image != nil })
}
