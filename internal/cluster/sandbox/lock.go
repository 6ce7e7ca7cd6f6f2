package sandbox

import (
	"context"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// lock keeps other processes and goroutines out until unlock is called, or the holder dies.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	type outcome struct {
		unlock func()
		err    error
	}
	taken := make(chan outcome)
	go func() {
		unlock, err := lockedfile.MutexAt(path).Lock()
		select {
		case taken <- outcome{unlock, err}:
		case <-ctx.Done():
			if err == nil {
				unlock()
			}
		}
	}()
	select {
	case o := <-taken:
		return o.unlock, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
