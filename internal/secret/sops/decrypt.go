package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/alchemy/alchemy/schema"
)

// The reasons for which a valid file cannot be decrypted here.
var (
	ErrNoBinary = errors.New("the sops binary is not on PATH")
	ErrNoKey    = errors.New("sops has no key for it")
)

// The exit codes of sops.
const (
	exitBadValue    = 25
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
	// Decrypting needs no .sops.yaml, and sops 3.8 fails if none of its creation rules matches the temporary file.
	command := exec.CommandContext(ctx, "sops", "--config", os.DevNull, "--decrypt", "--input-type", format, "--output-type", format, input.Name())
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
		return nil, ErrNoBinary
	case code == exitNoKey:
		return nil, fmt.Errorf("%w:\n%s", ErrNoKey, withoutKeys(said))
	case code == exitMACMismatch:
		// Its own message has a hash of the plain values.
		return nil, errors.New("its MAC is wrong, so it was changed without sops: restore it, and make the change with `sops edit`")
	case code == exitBadValue:
		return nil, errors.New("one of its values is not valid ciphertext, so it was changed without sops: restore it, and make the change with `sops edit`")
	}
	// After its own summary, sops quotes the file, where someone may have pasted a plain value.
	return nil, fmt.Errorf("sops failed (%w): %s; the rest of its message is masked: run `sops --decrypt` on the file to see it", err, summary.FindString(said))
}

var (
	summary    = regexp.MustCompile(`\A[A-Za-z ]*[A-Za-z]`)
	privateKey = regexp.MustCompile(`(?i)AGE-(SECRET-KEY|PLUGIN)-\S+`)
)

// withoutKeys masks the private keys that sops quotes when one is malformed, or is set where a path belongs.
func withoutKeys(message string) string {
	const masked, shortestKey = "(secret)", 8
	for word := range strings.FieldsSeq(os.Getenv("SOPS_AGE_KEY")) {
		if len(word) >= shortestKey {
			message = strings.ReplaceAll(message, word, masked)
		}
	}
	return privateKey.ReplaceAllString(message, masked)
}
