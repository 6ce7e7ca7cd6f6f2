// Package userfile reads the files that users write: within limits, in any encoding that an editor
// saves, and with a position and a hint for each error in their YAML.
package userfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxSize is the most bytes that a file may have, before or after its aliases are expanded.
	MaxSize = 64 << 20
	// MaxValues is the most values that a stack file may have once its aliases are expanded.
	// A value takes far more memory than its shortest text, so size alone bounds too little.
	MaxValues = 4_000_000
	// MaxDepth is the most levels of maps and lists.
	MaxDepth = 200
	// MaxObjects is the most objects that a file may hold, or a stack may have.
	MaxObjects = 100_000
)

// ErrLimit is in the error for anything that is past a limit.
var (
	ErrLimit    = errors.New("past the limit")
	ErrTooLarge = fmt.Errorf("the file is %w of %d MiB", ErrLimit, MaxSize>>20)
	ErrTooDeep  = fmt.Errorf("the nesting is %w of %d levels", ErrLimit, MaxDepth)
)

// Path is where a path that a stack has leads, from the stack's folder.
func Path(dir, written string) string {
	if filepath.IsAbs(written) {
		return written
	}
	return filepath.Join(dir, filepath.FromSlash(written))
}

// RealPath is equal for two names of a file that exists.
func RealPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// IsYAMLOrJSON goes by a file's name.
func IsYAMLOrJSON(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// Read is os.ReadFile that stops at MaxSize, and does not wait for a writer to come to a named pipe.
func Read(path string) ([]byte, error) { return read(path, syscall.O_NONBLOCK) }

// ReadText is Read, and then Decode.
func ReadText(path string) ([]byte, error) { return readText(path, syscall.O_NONBLOCK) }

// AwaitText is ReadText that waits for a named pipe's writer. A pipe can be read only once.
func AwaitText(path string) ([]byte, error) { return readText(path, 0) }

// Decode returns a copy of data as UTF-8, whatever its byte-order mark says it is.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

func readText(path string, flags int) ([]byte, error) {
	data, err := read(path, flags)
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

func read(path string, flags int) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|flags, 0)
	if err != nil {
		return nil, CannotRead(path, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err == nil && len(data) > MaxSize {
		err = ErrTooLarge
	}
	if info, _ := file.Stat(); err == nil && len(data) == 0 && info != nil && info.Mode()&fs.ModeNamedPipe != 0 {
		err = errors.New("it is a pipe, and nothing writes to it")
	}
	if err != nil {
		return nil, CannotRead(path, err)
	}
	return data, nil
}

// CannotRead words an error of the file system. It has no position, so that the caller reports it where the path was written.
func CannotRead(path string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}
