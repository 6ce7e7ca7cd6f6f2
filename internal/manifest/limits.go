package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/alchemy/alchemy/schema"
)

const (
	// MaxSize is the most bytes that a file may have, before or after its aliases are expanded.
	MaxSize    = 64 << 20
	maxDepth   = 200
	maxObjects = 100_000
	// A value takes a hundred times the memory of its shortest text, so size alone bounds too little.
	maxFileValues, maxDocumentValues = 8_000_000, 2_000_000
)

var (
	errLimit    = errors.New("past the limit")
	errTooLarge = fmt.Errorf("the file is %w of %d MiB", errLimit, MaxSize>>20)
	errAliases  = fmt.Errorf("its aliases expand the file %w", errLimit)
	errTooDeep  = fmt.Errorf("the nesting is %w of %d levels", errLimit, maxDepth)
	errTooMany  = fmt.Errorf("the number of objects is %w of %d", errLimit, maxObjects)

	errFileValues     = fmt.Errorf("the number of values is %w of %d million for a file", errLimit, maxFileValues/1_000_000)
	errDocumentValues = fmt.Errorf("the number of values is %w of %d million for a document", errLimit, maxDocumentValues/1_000_000)
)

// Extent adds up texts that must fit the limits of one file.
type Extent struct{ size, values int }

// Add fails once the texts are past a limit. It parses nothing.
func (e *Extent) Add(text []byte) error {
	if e.size += len(text); e.size > MaxSize {
		return errTooLarge
	}
	if e.values += countValues(text); e.values > maxFileValues {
		return errFileValues
	}
	return nil
}

// countValues counts the marks that can start a value or a field, also where they are only text.
func countValues(text []byte) (count int) {
	for _, mark := range []string{"\n", ",", "[", "{", "- -", "? ", "\u0085", "\u2028", "\u2029"} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

// ReadFile is os.ReadFile that stops at MaxSize, and does not wait for a writer to come to a named pipe.
func ReadFile(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fileError(path, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err == nil && len(data) > MaxSize {
		err = errTooLarge
	}
	if info, _ := file.Stat(); err == nil && len(data) == 0 && info != nil && info.Mode()&fs.ModeNamedPipe != 0 {
		err = errors.New("it is a pipe, and nothing writes to it")
	}
	if err != nil {
		return nil, fileError(path, err)
	}
	return data, nil
}

// fileError has no Position, so that the caller reports it where the path was written.
func fileError(path string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}

func limitObjects(name string, objects []schema.Object) error {
	if len(objects) > maxObjects {
		return &Error{schema.Position{File: name}, errTooMany}
	}
	return nil
}
