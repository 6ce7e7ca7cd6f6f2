package sandbox

import (
	"context"
	"errors"
	"os"

	"k8s.io/client-go/rest"
)

// Throwaway is a sandbox for a test or a benchmark. It lives in a temporary
// folder, and on Linux it dies with this process, however that ends.
type Throwaway struct {
	Sandbox
	// Config is an administrator's, with no client-side rate limit.
	Config *rest.Config
	plane  *plane
}

// StartThrowaway starts one from what FindPrograms found. Blank programs.Controllers to run none.
func StartThrowaway(ctx context.Context, programs Programs) (*Throwaway, error) {
	dir, err := os.MkdirTemp("", "alchemy-cluster-")
	if err != nil {
		return nil, err
	}
	p := &plane{dir: dir, programs: programs, throwaway: true}
	if err := p.start(ctx); err != nil {
		return nil, errors.Join(err, p.remove())
	}
	config, err := loadConfig(p.path(kubeconfigFile))
	if err != nil {
		return nil, errors.Join(err, p.remove())
	}
	return &Throwaway{Sandbox: *p.describe(), Config: config, plane: p}, nil
}

// StopAPIServer makes the cluster unreachable, and keeps its data.
func (t *Throwaway) StopAPIServer() error { return t.plane.process(apiServerName).stop() }

// RestartAPIServer brings the API server back at the same address.
func (t *Throwaway) RestartAPIServer(ctx context.Context) error {
	if err := t.StopAPIServer(); err != nil {
		return err
	}
	return t.plane.startAPIServer(ctx)
}

// Close stops the cluster and deletes its data.
func (t *Throwaway) Close() error { return t.plane.remove() }
