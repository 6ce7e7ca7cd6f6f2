// Package sopstest gives tests the real sops and age programs, and keys of their own.
package sopstest

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/alchemy/alchemy/internal/cluster/conda"
)

// install puts the programs on the PATH of this process, from conda-forge if they are not there.
var install = sync.OnceValue(func() error {
	for name, spec := range map[string]string{"sops": "go-sops=3.13.1", "age-keygen": "age=1.3.1"} {
		path, err := conda.Program(context.Background(), name, spec)
		if err == nil {
			err = os.Setenv("PATH", os.Getenv("PATH")+string(os.PathListSeparator)+filepath.Dir(path))
		}
		if err != nil {
			return err
		}
	}
	return nil
})

// Install makes sure that sops and age-keygen are on PATH. With -short it skips the test instead.
func Install(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped with -short: it may have to download sops and age")
	}
	if err := install(); err != nil {
		t.Fatal(err)
	}
}

// Key is an age key.
type Key struct{ identity, recipient string }

// NewKey makes a key, which sops does not have until Use is called.
func NewKey(t testing.TB) Key {
	t.Helper()
	Install(t)
	identity := run(t, "", "age-keygen")
	return Key{identity, strings.TrimSpace(run(t, identity, "age-keygen", "-y"))}
}

// Use makes this the only key that sops finds, for the rest of the test.
func (k Key) Use(t testing.TB) {
	t.Setenv("SOPS_AGE_KEY", k.identity)
	t.Setenv("HOME", t.TempDir())
}

// Encrypt returns plain as sops encrypts it. format is yaml, json, dotenv or binary.
func (k Key) Encrypt(t testing.TB, format, plain string, flags ...string) string {
	t.Helper()
	arguments := append([]string{"--config", os.DevNull, "--encrypt", "--age", k.recipient, "--input-type", format, "--output-type", format}, flags...)
	return run(t, plain, "sops", append(arguments, "/dev/stdin")...)
}

func run(t testing.TB, input, program string, arguments ...string) string {
	t.Helper()
	var complaint bytes.Buffer
	command := exec.Command(program, arguments...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaint
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", program, err, &complaint)
	}
	return string(output)
}
