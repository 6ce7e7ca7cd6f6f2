// Package sandbox runs a real Kubernetes control plane on loopback, with no node.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/alchemy/alchemy/internal/cluster"
)

// DefaultName is the sandbox that --sandbox uses.
const DefaultName = "default"

// Sandbox is a running control plane.
type Sandbox struct {
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Server is the API server's address.
	Server string
	// Controllers says whether kube-controller-manager runs.
	Controllers bool
}

// Up returns the named sandbox, after creating or restarting it if needed. It outlives this process.
func Up(ctx context.Context, name string, progress func(string)) (*Sandbox, error) {
	if progress == nil {
		progress = func(string) {}
	}
	p, unlock, err := lockNamed(ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if box, err := p.running(); err == nil {
		return box, nil
	}
	if p.programs, err = FindPrograms(ctx, progress); err != nil {
		return nil, err
	}
	progress(fmt.Sprintf("starting the sandbox %q", name))
	if err := p.start(ctx); err != nil {
		return nil, fmt.Errorf("starting the sandbox %q: %w", name, err)
	}
	return p.running()
}

// Find returns the named sandbox if it runs. Otherwise the error wraps
// cluster.ErrGone, or cluster.ErrUnreachable when its data is still there.
func Find(name string) (*Sandbox, error) { return find(context.Background(), name) }

func find(ctx context.Context, name string) (*Sandbox, error) {
	p, unlock, err := lockNamed(ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	box, err := p.running()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: there is no sandbox %q; `alchemy sandbox up` creates one", cluster.ErrGone, name)
	case err != nil:
		return nil, fmt.Errorf("%w: sandbox %q: %w; `alchemy sandbox up` starts it again", cluster.ErrUnreachable, name, err)
	}
	return box, nil
}

// Down stops the named sandbox and deletes its data. One that does not exist is no error.
func Down(name string) error {
	p, unlock, err := lockNamed(context.Background(), name)
	if err != nil {
		return err
	}
	defer unlock()
	return p.remove()
}

var validName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$`)

func lockNamed(ctx context.Context, name string) (p *plane, unlock func(), err error) {
	if !validName.MatchString(name) {
		return nil, nil, fmt.Errorf("%q cannot name a sandbox: use up to 63 letters and digits, with '-', '_' or '.' between them", name)
	}
	cache, err := cacheDir()
	if err != nil {
		return nil, nil, err
	}
	unlock, err = lock(ctx, filepath.Join(cache, "locks", "sandbox-"+name))
	return &plane{dir: filepath.Join(cache, "sandboxes", name)}, unlock, err
}

func cacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("the sandbox needs a cache folder: %w", err)
	}
	return filepath.Abs(filepath.Join(dir, "alchemy"))
}
