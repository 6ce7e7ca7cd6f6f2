// Package conda finds the real programs that tests and benchmarks compare Alchemy with, or that it works with.
package conda

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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
	output, err := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", partial,
		"--override-channels", "--channel", "conda-forge", spec).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	if err := os.Rename(partial, prefix); err != nil && !os.IsExist(err) {
		return err
	}
	return nil
}
