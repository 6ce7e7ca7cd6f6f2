//go:build unix

package compiler_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/alchemy/alchemy/compiler"
)

func TestAFaultInAPipedStackIsReported(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "stack.yaml")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	go os.WriteFile(pipe, []byte("name: a\nresources: {web: {kind: Job, image: x, imgae: y}}\n"), 0o600) //nolint:errcheck // Compile would miss the text
	// To show the offending line, the file is read again. That must not wait for another writer.
	if _, err := compiler.Compile(t.Context(), pipe, compiler.Options{}); err == nil || !strings.Contains(err.Error(), "imgae: unknown field") {
		t.Errorf("got %v", err)
	}
}
