package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// ErrNoRule means that no .sops.yaml says how to encrypt a file.
var ErrNoRule = errors.New("no .sops.yaml has a rule for it")

// Encrypt encrypts every value of a YAML map, for the keys that the nearest .sops.yaml gives the absolute path.
// The plain text passes only through a pipe.
func Encrypt(ctx context.Context, path string, plain []byte) ([]byte, error) {
	config := configFor(path)
	if config == "" {
		return nil, ErrNoRule
	}
	command := exec.CommandContext(ctx, "sops", "--config", config, "encrypt", "--filename-override", path, "--encrypted-regex", ".*", "/dev/stdin")
	var complaint bytes.Buffer
	command.Stdin, command.Stderr, command.WaitDelay = bytes.NewReader(plain), &complaint, time.Second
	ciphertext, err := command.Output()
	switch said := strings.TrimSpace(complaint.String()); {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("cannot encrypt %s: %w", path, ErrNoBinary)
	case strings.Contains(said, "no matching creation rules"):
		return nil, ErrNoRule
	case err != nil:
		return nil, fmt.Errorf("cannot encrypt %s, which needs sops 3.9 or later: %s", path, said)
	}
	var values map[string]yaml.Node
	if err := yaml.Unmarshal(ciphertext, &values); err != nil {
		return nil, err
	}
	for name, value := range values {
		if name != "sops" && TypeOf(value.Value) == "" {
			return nil, fmt.Errorf("cannot encrypt %s: the rule in %s leaves %s in plain text", path, config, name)
		}
	}
	return ciphertext, nil
}

func configFor(path string) string {
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		config := filepath.Join(dir, ".sops.yaml")
		if _, err := os.Stat(config); err == nil {
			return config
		}
	}
	return ""
}
