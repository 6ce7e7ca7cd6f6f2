package manifest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/alchemy/alchemy/schema"
)

// kustomizeLock guards the OpenAPI schema that kustomize keeps in a global.
var kustomizeLock sync.Mutex

// WithKustomize runs work that uses kustomize's library: one at a time, and with its panics as errors.
func WithKustomize(at schema.Position, work func() error) (err error) {
	kustomizeLock.Lock()
	defer kustomizeLock.Unlock()
	defer recoverKustomize(at, &err)
	return work()
}

// IsKustomization goes by a file's name.
func IsKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// KustomizationIn returns a folder's kustomization file, or "" if it has none.
func KustomizationIn(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// Reparse reads an object that a library has written, and puts it, or its error, at a user's position.
func Reparse(at schema.Position, text []byte) ([]schema.Object, error) {
	objects, err := Parse(at.File, text)
	if diag, ok := errors.AsType[*Error](err); ok {
		return nil, &Error{at, diag.Err}
	}
	for i := range objects {
		objects[i].Source = at
	}
	return objects, err
}

// recoverKustomize turns the panics that kustomize has for some bad input into errors.
func recoverKustomize(at schema.Position, err *error) {
	if cause := recover(); cause != nil {
		*err = &Error{at, fmt.Errorf("kustomize cannot read this: %v", cause)}
	}
}
