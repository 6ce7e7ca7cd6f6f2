//go:build unix

package manifest

import (
	"path/filepath"
	"syscall"
	"testing"
)

func TestANamedPipeIsRefusedWithoutWaiting(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "a.yaml")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Read(dir)
	wantError(t, err, "a.yaml is not a regular file")
	_, err = Read(pipe)
	wantError(t, err, "it is a pipe, and nothing writes to it")
}
