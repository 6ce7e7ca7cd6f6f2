// Package sopstest gives tests the real sops and age programs, and keys of their own.
package sopstest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
)

const condaSops, condaAge = "go-sops=3.13.1", "age=1.3.1"

// cache is read at start-up, before a test moves HOME.
var cache, cacheErr = os.UserCacheDir()

// install puts the programs on the PATH of this process, from conda-forge if they are not there.
var install = sync.OnceValue(func() error {
	_, noSops := exec.LookPath("sops")
	_, noAge := exec.LookPath("age-keygen")
	if noSops == nil && noAge == nil {
		return nil
	}
	if cacheErr != nil {
		return cacheErr
	}
	prefix := filepath.Join(cache, "alchemy", "sops")
	if err := os.MkdirAll(filepath.Dir(prefix), 0o700); err != nil {
		return err
	}
	unlock, err := lockedfile.MutexAt(prefix + ".lock").Lock()
	if err != nil {
		return err
	}
	defer unlock()
	done := filepath.Join(prefix, "installed")
	if _, err := os.Stat(done); err != nil {
		if err := os.RemoveAll(prefix); err != nil {
			return err
		}
		output, err := exec.Command("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "-c", "conda-forge", condaSops, condaAge).CombinedOutput()
		if err != nil {
			return fmt.Errorf("installing sops and age (or put them on PATH): micromamba: %w: %s", err, output)
		}
		if err := os.WriteFile(done, nil, 0o600); err != nil {
			return err
		}
	}
	return os.Setenv("PATH", os.Getenv("PATH")+string(os.PathListSeparator)+filepath.Join(prefix, "bin"))
})

// Install makes sure that sops and age-keygen are on PATH.
func Install(t testing.TB) {
	t.Helper()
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
