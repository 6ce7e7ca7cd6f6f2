package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/alchemy/alchemy/internal/cluster/conda"
)

const (
	condaKubernetes = "1.34.3"
	condaEtcd       = "3.4.16"
)

// Programs are the paths of a control plane's programs.
type Programs struct {
	Etcd, APIServer string
	// Controllers is empty where kube-controller-manager cannot be had.
	Controllers string
}

// FindPrograms looks in KUBEBUILDER_ASSETS, on PATH and in the cache, and installs
// into the cache if none has them. progress may be nil.
func FindPrograms(ctx context.Context, progress func(string)) (Programs, error) {
	if progress == nil {
		progress = func(string) {}
	}
	return installer{index: envtestIndex, progress: progress}.find(ctx)
}

type installer struct {
	// index is the address of the list of envtest archives.
	index    string
	progress func(string)
}

func (i installer) find(ctx context.Context) (Programs, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		if programs, ok := programsIn(assets); ok {
			return programs, nil
		}
	}
	if programs, ok := lookUp(func(name string) string { return name }); ok {
		return programs, nil
	}
	cache, err := cacheDir()
	if err != nil {
		return Programs{}, err
	}
	unlock, err := lock(ctx, filepath.Join(cache, "locks", "control-plane"))
	if err != nil {
		return Programs{}, err
	}
	defer unlock()
	prefix := filepath.Join(cache, "control-plane")
	if programs, ok := programsIn(filepath.Join(prefix, "bin")); ok {
		return programs, nil
	}
	if err := i.install(ctx, prefix); err != nil {
		return Programs{}, fmt.Errorf("installing etcd and kube-apiserver (or put them on PATH, or in the folder that KUBEBUILDER_ASSETS names): %w", err)
	}
	programs, _ := programsIn(filepath.Join(prefix, "bin"))
	return programs, nil
}

func programsIn(dir string) (Programs, bool) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Programs{}, false
	}
	return lookUp(func(name string) string { return filepath.Join(dir, name) })
}

func lookUp(pathOf func(name string) string) (Programs, bool) {
	look := func(name string) string {
		path, err := exec.LookPath(pathOf(name))
		if err != nil {
			return ""
		}
		return path
	}
	programs := Programs{Etcd: look(etcdName), APIServer: look(apiServerName), Controllers: look(controllersName)}
	return programs, programs.Etcd != "" && programs.APIServer != ""
}

// install fills prefix from the first source that works.
func (i installer) install(ctx context.Context, prefix string) error {
	var condaErr error
	if _, err := exec.LookPath("micromamba"); err == nil {
		condaErr = installAtomically(prefix, func(dir string) error { return i.fromConda(ctx, dir) })
		if condaErr == nil || ctx.Err() != nil {
			return condaErr
		}
	}
	if err := installAtomically(prefix, func(dir string) error { return i.fromEnvtest(ctx, dir) }); err != nil {
		return errors.Join(condaErr, err)
	}
	return nil
}

// installAtomically installs beside prefix and then renames, so that an interrupted install is never used.
func installAtomically(prefix string, fill func(dir string) error) error {
	partial := prefix + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.RemoveAll(prefix)); err != nil {
		return err
	}
	defer os.RemoveAll(partial)
	if err := fill(partial); err != nil {
		return err
	}
	if _, ok := programsIn(filepath.Join(partial, "bin")); !ok {
		return errors.New("what was installed lacks etcd or kube-apiserver")
	}
	return os.Rename(partial, prefix)
}

func (i installer) fromConda(ctx context.Context, dir string) error {
	i.progress("installing Kubernetes " + condaKubernetes + " and etcd from conda-forge, once")
	return conda.Create(ctx, dir, "kubernetes-server="+condaKubernetes, "etcd="+condaEtcd)
}
