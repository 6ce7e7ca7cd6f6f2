// Package conda installs programs from conda-forge: the sandbox's servers, and those that tests and benchmarks run.
package conda

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Program returns the path of a program. If it is not on PATH, micromamba installs spec, such as
// "kubernetes-helm=3.19.0", from conda-forge into the user's cache.
func Program(ctx context.Context, name, spec string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	return Pinned(ctx, name, spec)
}

// Pinned is Program for when only the version in spec will do, so it does not look on PATH.
func Pinned(ctx context.Context, name, spec string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "alchemy", "programs", spec)
	program := filepath.Join(prefix, "bin", name)
	if path, err := exec.LookPath(program); err == nil {
		return path, nil
	}
	if err := install(ctx, spec, prefix); err != nil {
		return "", fmt.Errorf("%s cannot be installed from conda-forge: %w", spec, err)
	}
	return exec.LookPath(program)
}

// install works beside prefix and then renames, since the tests of several packages may ask at once.
func install(ctx context.Context, spec, prefix string) error {
	partial := fmt.Sprint(prefix, ".", os.Getpid())
	defer os.RemoveAll(partial)
	if err := Create(ctx, partial, spec); err != nil {
		return err
	}
	if err := os.Rename(partial, prefix); err != nil && !os.IsExist(err) {
		return err
	}
	return nil
}

// Create has micromamba install the specs into a new folder.
func Create(ctx context.Context, prefix string, specs ...string) error {
	args := append([]string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "-c", "conda-forge"}, specs...)
	if output, err := exec.CommandContext(ctx, "micromamba", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("micromamba: %w: %s", err, strings.TrimSpace(string(output)))
	}
	return nil
}
