package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// peers are the programs that Alchemy is compared with.
var peers = map[string]struct {
	condaPackage string
	version      []string
}{
	"kubectl": {"kubernetes-client=1.34.3", []string{"version", "--client"}},
	"helm":    {"kubernetes-helm=3.19.0", []string{"version", "--short"}},
}

func (b *bench) findAlchemy(ctx context.Context) (string, error) {
	if b.alchemy != "" {
		return exec.LookPath(b.alchemy)
	}
	progress("building alchemy")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", b.dir, "./cmd/alchemy").CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return exec.LookPath(filepath.Join(b.dir, "alchemy"))
}

// findPeer also prints the program's version, which belongs with the figures.
func (b *bench) findPeer(ctx context.Context, name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		if path, err = install(ctx, name); err != nil {
			return "", fmt.Errorf("%s is not on PATH, and cannot be installed from conda-forge: %w", name, err)
		}
	}
	_, output, err := b.measure(ctx, path, peers[name].version...)
	if err != nil {
		return "", err
	}
	version, _, _ := strings.Cut(string(output), "\n")
	fmt.Printf("%s: %s\n", name, version)
	return path, nil
}

func install(ctx context.Context, name string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "alchemy", "bench", name)
	program := filepath.Join(prefix, "bin", name)
	if path, err := exec.LookPath(program); err == nil {
		return path, nil
	}
	progress("installing " + peers[name].condaPackage)
	cmd := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", peers[name].condaPackage)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return exec.LookPath(program)
}
