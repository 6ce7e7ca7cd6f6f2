package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/alchemy/alchemy/schema"
)

// The reasons for which a sound file cannot be decrypted here.
var (
	ErrNoProgram = errors.New("the sops program is not on PATH")
	ErrNoKey     = errors.New("sops has no key for it")
)

// The exit codes of sops.
const (
	exitMACMismatch = 51
	exitNoKey       = 128
)

// Decrypt runs the user's sops on a file. The plain text passes only through a pipe.
func Decrypt(ctx context.Context, file schema.SecretFile) ([]byte, error) {
	plain, err := run(ctx, []byte(file.Ciphertext))
	if err != nil {
		return nil, fmt.Errorf("cannot decrypt %s: %w", file.Path, err)
	}
	return plain, nil
}

func run(ctx context.Context, ciphertext []byte) ([]byte, error) {
	// No one way to name standard input suits every release of sops on every system.
	input, err := os.CreateTemp("", "alchemy-ciphertext-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(input.Name())
	_, err = input.Write(ciphertext)
	if err := errors.Join(err, input.Close()); err != nil {
		return nil, err
	}
	format := string(FormatOf(ciphertext))
	var plain, complaint bytes.Buffer
	command := exec.CommandContext(ctx, "sops", "--decrypt", "--input-type", format, "--output-type", format, input.Name())
	command.Stdout, command.Stderr = &plain, &complaint
	// An agent that sops started may outlive it, and hold its pipes.
	command.WaitDelay = time.Second
	err = command.Run()
	said := strings.TrimSpace(complaint.String())
	switch code := command.ProcessState.ExitCode(); {
	case code == 0:
		return plain.Bytes(), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return nil, ErrNoProgram
	case code == exitNoKey:
		return nil, fmt.Errorf("%w:\n%s", ErrNoKey, said)
	case code == exitMACMismatch:
		// Its own message has a hash of the plain values.
		return nil, errors.New("its MAC is wrong, so it was changed without sops: restore it, and make the change with `sops edit`")
	}
	return nil, fmt.Errorf("sops: %w: %s", err, said)
}
