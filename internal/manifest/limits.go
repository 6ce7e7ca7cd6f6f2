package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/alchemy/alchemy/schema"
)

const (
	// MaxSize is the most bytes that a file may have, before or after its aliases are expanded.
	MaxSize    = 64 << 20
	maxDepth   = 200
	maxObjects = 100_000
)

var (
	errLimit    = errors.New("past the limit")
	errTooLarge = fmt.Errorf("the file is %w of %d MiB", errLimit, MaxSize>>20)
	errAliases  = fmt.Errorf("its aliases expand the file %w", errLimit)
	errTooDeep  = fmt.Errorf("the nesting is %w of %d levels", errLimit, maxDepth)
	errTooMany  = fmt.Errorf("the number of objects is %w of %d", errLimit, maxObjects)
)

// ReadFile is os.ReadFile that stops at MaxSize.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err == nil && len(data) > MaxSize {
		err = errTooLarge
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
