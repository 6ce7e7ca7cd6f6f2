package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/alchemy/alchemy/internal/cluster/conda"
)

// peers are the programs that Alchemy is compared with.
var peers = map[string]struct {
	find                  func(ctx context.Context, program, condaPackage string) (string, error)
	program, condaPackage string
	version               []string
}{
	"kubectl":  {conda.Program, "kubectl", "kubernetes-client=1.34.3", []string{"version", "--client"}},
	"helm":     {conda.Program, "helm", "kubernetes-helm=3.19.0", []string{"version", "--short"}},
	"helm4":    {conda.Pinned, "helm", "kubernetes-helm=4.2.0", []string{"version", "--short"}},
	"helmfile": {conda.Pinned, "helmfile", "helmfile=1.5.2", []string{"--version"}},
}

func (b *bench) findAlchemy(ctx context.Context) (string, error) {
	if b.alchemy != "" {
		return exec.LookPath(b.alchemy)
	}
	progress("building alchemy")
	build := exec.CommandContext(ctx, "go", "build", "-o", b.dir, "./cmd/alchemy")
	// As in a release. With cgo, kustomize's support for plugins makes the linker keep a third more code.
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return exec.LookPath(filepath.Join(b.dir, "alchemy"))
}

// findPeer also prints the program's version, which belongs with the figures.
func (b *bench) findPeer(ctx context.Context, name string) (string, error) {
	path, err := peers[name].find(ctx, peers[name].program, peers[name].condaPackage)
	if err != nil {
		return "", err
	}
	_, output, err := b.measure(ctx, path, peers[name].version...)
	if err != nil {
		return "", err
	}
	version, _, _ := strings.Cut(string(output), "\n")
	fmt.Printf("%s: %s\n", name, version)
	return path, nil
}
